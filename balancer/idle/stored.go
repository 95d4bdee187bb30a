package idle

import "github.com/grovegrid/grove/balancer/saved"

func format() saved.Format { return saved.Format{Kind: "idleness", Version: 1} }

// MarshalBinary returns what r has learned. It never fails.
func (r *Reporter) MarshalBinary() ([]byte, error) { return format().Marshal(r.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, r is unchanged.
// A restored Reporter takes it that the grid still knows its last report.
func (r *Reporter) UnmarshalBinary(data []byte) error {
	var read Reporter
	if err := format().Unmarshal(data, read.fields); err != nil {
		return err
	}
	*r = read
	return nil
}

func (r *Reporter) fields(s *saved.Fields) {
	a := &r.average
	for _, share := range []*float64{&r.reported, &a.value, &a.noise, &a.last} {
		saved.Float(s, share, 0, 100)
	}
	for _, count := range []*int{&r.basis, &a.count, &a.pairs} {
		saved.Int(s, count, 0, span)
	}
	saved.Int(s, &a.run, 1-stepAfter, stepAfter-1)
}
