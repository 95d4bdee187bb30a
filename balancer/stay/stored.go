package stay

import (
	"time"

	"github.com/grovegrid/grove/balancer/saved"
)

func format() saved.Format { return saved.Format{Kind: "how long the node stays", Version: 1} }

// MarshalBinary returns the spells that have ended. It never fails.
func (l *Learner) MarshalBinary() ([]byte, error) { return format().Marshal(l.fields), nil }

// UnmarshalBinary restores what MarshalBinary returned. If it fails, l is unchanged.
func (l *Learner) UnmarshalBinary(data []byte) error {
	var read Learner
	if err := format().Unmarshal(data, read.fields); err != nil {
		return err
	}
	l.spells = read.spells
	return nil
}

func (l *Learner) fields(f *saved.Fields) {
	saved.Slice(f, &l.spells, 0, maxSpells, func(spell *time.Duration, f *saved.Fields) { saved.Int(f, spell, shortest, longest) })
}
