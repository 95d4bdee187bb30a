package delay

import "github.com/grovegrid/grove/balancer/saved"

const version = 1

func forecasterFormat() saved.Format { return saved.Format{Kind: "a link's delay", Version: version} }
func bandwidthFormat() saved.Format {
	return saved.Format{Kind: "a link's bandwidth", Version: version}
}

// MarshalBinary returns what f has learned, in at most 1 KiB. It never fails.
func (f *Forecaster) MarshalBinary() ([]byte, error) {
	return forecasterFormat().Marshal(f.fields), nil
}

// UnmarshalBinary restores what MarshalBinary returned. If it fails, f is unchanged.
func (f *Forecaster) UnmarshalBinary(data []byte) error {
	var read Forecaster
	if err := forecasterFormat().Unmarshal(data, read.fields); err != nil {
		return err
	}
	read.look()
	*f = read
	return nil
}

func (f *Forecaster) fields(s *saved.Fields) {
	// A count of one more than the window says that a panel follows.
	count := f.recent.count
	if f.panel != nil {
		count++
	}
	saved.Int(s, &count, 0, window+1)
	f.recent.count = min(count, window)
	for i := range f.recent.count {
		saved.Int(s, &f.recent.delays[i], shortest, longest)
	}
	if count > window {
		if f.panel == nil {
			f.panel = newPanel()
		}
		f.panel.fields(s)
	}
}

func (p *panel) fields(s *saved.Fields) {
	const widestSpread = 30 // more than the logarithm of longest over shortest
	saved.Float(s, &p.spread, leastSpread, widestSpread)
	saved.Float(s, &p.advice[byLevel], 0, float64(longest))
	saved.Floats(s, p.record[:], 0, worstError)
	weights := func(w []float64) { saved.Floats(s, w, -weightBound, weightBound) }
	for j := range hidden {
		weights(p.network.toHidden[j][:])
		weights(p.network.hidden[j].weights[:])
	}
	weights(p.network.toOutput[:])
	weights(p.network.output.weights[:])
}

// MarshalBinary returns what b has learned. It never fails.
func (b *Bandwidth) MarshalBinary() ([]byte, error) { return bandwidthFormat().Marshal(b.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, b is unchanged.
func (b *Bandwidth) UnmarshalBinary(data []byte) error {
	var read Bandwidth
	if err := bandwidthFormat().Unmarshal(data, read.fields); err != nil {
		return err
	}
	*b = read
	return nil
}

func (b *Bandwidth) fields(s *saved.Fields) {
	const most = 1e30 // beyond any sum of transfers
	saved.Float(s, &b.bytes, 0, most)
	saved.Float(s, &b.seconds, 0, most)
}
