package admit

import "github.com/grovegrid/grove/balancer/saved"

// huge is more than any sum can reach, and small enough that none overflows.
const huge = 1e30

func format(name string) saved.Format {
	return saved.Format{Kind: "admission (" + name + ")", Version: 1}
}

// restore leaves a controller unchanged if the data cannot be read.
func restore[C any](name string, data []byte, into *C, fields func(*C, *saved.Fields)) error {
	read := *into
	if err := format(name).Unmarshal(data, func(s *saved.Fields) { fields(&read, s) }); err != nil {
		return err
	}
	*into = read
	return nil
}

func amounts(s *saved.Fields, fields ...*float64) {
	for _, field := range fields {
		saved.Float(s, field, 0, huge)
	}
}

func (w *window) fields(s *saved.Fields) {
	amounts(s, &w.span, &w.taskTime, &w.cpu, &w.ended, &w.elapsed)
}

func noFields(*saved.Fields) {}

func (fixed) MarshalBinary() ([]byte, error)    { return format(Cores).Marshal(noFields), nil }
func (fixed) UnmarshalBinary(data []byte) error { return format(Cores).Unmarshal(data, noFields) }

func (c *classifier) MarshalBinary() ([]byte, error) { return format(LCS).Marshal(c.fields), nil }
func (c *classifier) UnmarshalBinary(data []byte) error {
	return restore(LCS, data, c, (*classifier).fields)
}

func (c *classifier) fields(s *saved.Fields) {
	for i := range c.rules {
		r := &c.rules[i]
		for _, bits := range []*int{&r.care, &r.bits, &r.action} {
			saved.Int(s, bits, 0, allBits)
		}
		amounts(s, &r.fitness)
	}
	amounts(s, &c.threshold, &c.pot, &c.response)
	saved.Int(s, &c.acted, 0, ruleCount-1)
	saved.Bits(s, &c.seed)
	saved.Bits(s, &c.queries)
	c.since.fields(s)
}

func (c *climber) MarshalBinary() ([]byte, error) { return format(Auto).Marshal(c.fields), nil }
func (c *climber) UnmarshalBinary(data []byte) error {
	return restore(Auto, data, c, (*climber).fields)
}

func (c *climber) fields(s *saved.Fields) {
	amounts(s, &c.slots, &c.from, &c.rest, &c.usual, &c.ceiling, &c.caution)
	for _, w := range []*window{&c.before, &c.now, &c.settling} {
		w.fields(s)
	}
	saved.Int(s, &c.phase, opening, searching)
	saved.Int(s, &c.way, down, up)
	saved.Int(s, &c.step, 0, doubleStep)
	saved.Int(s, &c.full, 0, fullPatience+doubleStep)
	saved.Int(s, &c.failures, 0, mostFailures)
}
