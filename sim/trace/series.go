package trace

import "time"

// A Sample is a value measured at a time.
type Sample struct {
	At    time.Duration
	Value float64
}

// A Series holds at least one sample. Its times never decrease.
type Series []Sample

// MaxDelay is the longest round trip in a series or a matrix, in milliseconds.
const MaxDelay = 3_600_000

// ReadDelays reads a CSV file with the columns seconds and rtt_ms. Values are milliseconds.
func ReadDelays(path string) (Series, error) { return read(path, parseDelays) }

// ReadLoads reads a CSV file with the columns seconds and cpu_percent. Values are 0 to 100.
func ReadLoads(path string) (Series, error) { return read(path, parseLoads) }

func parseDelays(text string) (Series, error) { return parseSeries(text, "rtt_ms", MaxDelay) }
func parseLoads(text string) (Series, error)  { return parseSeries(text, "cpu_percent", 100) }

func parseSeries(text, heading string, most float64) (Series, error) {
	s := newSheet(text)
	columns := s.header("seconds", heading)
	var series Series
	for s.next() {
		sample := Sample{seconds(s.number(columns[0], MaxTime.Seconds())), s.number(columns[1], most)}
		if n := len(series); n > 0 && sample.At < series[n-1].At {
			s.fail("the time goes back from %v to %v: sort the rows by seconds", series[n-1].At, sample.At)
		}
		series = append(series, sample)
	}
	if len(series) == 0 {
		s.fail("no samples follow the header")
	}
	return series, s.err
}
