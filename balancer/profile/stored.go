package profile

import (
	"math"

	"github.com/grovegrid/grove/balancer/saved"
)

// maxSeconds is more than any job can add up, and keeps sums finite.
const maxSeconds = 1e30

func format() saved.Format { return saved.Format{Kind: "a job's behaviour", Version: 1} }

// MarshalBinary returns what p has learned, in at most 3 KiB, without the state
// that each running task is in. It never fails.
func (p *Profile) MarshalBinary() ([]byte, error) { return format().Marshal(p.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, p is unchanged.
func (p *Profile) UnmarshalBinary(data []byte) error {
	var read Profile
	if err := format().Unmarshal(data, read.fields); err != nil {
		return err
	}
	*p = read
	return nil
}

func (p *Profile) fields(s *saved.Fields) {
	saved.Int(s, &p.peak, 0, math.MaxInt64)
	saved.Slice(s, &p.classes, 0, MaxClasses, func(c *class, s *saved.Fields) {
		saved.Floats(s, c.seconds[:], 0, maxSeconds)
		for i := range c.next {
			saved.Bits(s, &c.next[i])
		}
	})
	saved.Slice(s, &p.network.Prototypes, len(p.classes), len(p.classes), func(prototype *[]float64, s *saved.Fields) {
		if *prototype == nil {
			*prototype = make([]float64, labels)
		}
		saved.Floats(s, *prototype, 0, 1)
	})
}
