package stay

import "time"

// Horizons is the number of lengths of time that an Outlook covers. They double from 15 s to 34 hours.
const Horizons = 14

func horizon(i int) time.Duration { return 15 * time.Second << i }

// Outlook is what a node tells its suppliers. A nil one foresees no departure.
type Outlook struct {
	// Risks has the chance, from 0 to 1, that the node leaves within each horizon.
	Risks [Horizons]float32
	// Learned says that the node has left before. Otherwise Risks are an assumption.
	Learned bool
}

// Risk returns the chance that the node leaves within d, or within the last horizon if that is shorter.
func (o *Outlook) Risk(d time.Duration) float64 {
	if o == nil {
		return 0
	}
	from, risk := time.Duration(0), 0.0
	for i, next := range o.Risks {
		to := horizon(i)
		if d <= to {
			return risk + (float64(next)-risk)*float64(d-from)/float64(to-from)
		}
		from, risk = to, float64(next)
	}
	return risk
}
