package estimate

import (
	"math"

	"github.com/grovegrid/grove/balancer/saved"
)

const version = 1

func historyFormat() saved.Format { return saved.Format{Kind: "run times", Version: version} }
func runningFormat() saved.Format { return saved.Format{Kind: "a job's tasks", Version: version} }

// MarshalBinary returns what h has learned: digests and amounts, but no text. It never fails.
func (h *History) MarshalBinary() ([]byte, error) { return historyFormat().Marshal(h.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, h is unchanged.
func (h *History) UnmarshalBinary(data []byte) error {
	var read History
	if err := historyFormat().Unmarshal(data, read.fields); err != nil {
		return err
	}
	*h = read
	return nil
}

func (h *History) fields(s *saved.Fields) {
	saved.Slice(s, &h.latest, 0, strangers, (*example).fields)
	saved.Slice(s, (*[]line)(&h.lines), 0, maxLines, (*line).fields)
}

func (l *line) fields(s *saved.Fields) {
	saved.Bits(s, &l.id)
	saved.Slice(s, &l.examples, 1, depth, (*example).fields)
}

func (e *example) fields(s *saved.Fields) {
	for _, digest := range [...]*uint32{&e.group, &e.queue, &e.program, &e.arguments} {
		saved.Bits(s, digest)
	}
	for _, amount := range [...]*float64{&e.input, &e.request, &e.tasks} {
		saved.Float(s, amount, 0, largestMagnitude)
	}
	saved.Int(s, &e.at, 0, math.MaxInt64)
	saved.Int(s, &e.work, least, most)
}

// MarshalBinary returns what r has learned, with its prior. It never fails.
func (r *Running) MarshalBinary() ([]byte, error) { return runningFormat().Marshal(r.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, r is unchanged.
func (r *Running) UnmarshalBinary(data []byte) error {
	var read Running
	if err := runningFormat().Unmarshal(data, read.fields); err != nil {
		return err
	}
	*r = read
	return nil
}

func (r *Running) fields(s *saved.Fields) {
	saved.Int(s, &r.Prior.Work, math.MinInt64, math.MaxInt64)
	saved.Int(s, &r.Prior.Upper, math.MinInt64, math.MaxInt64)
	saved.Float(s, &r.mean, 0, float64(most))
	saved.Float(s, &r.variance, 0, float64(most)*float64(most))
	saved.Int(s, &r.samples, 0, math.MaxInt/2)
}
