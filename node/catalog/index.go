package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/grovegrid/grove/node/job"
)

// group is the entries that go to one set of tasks.
type group struct {
	tasks   job.Set
	entries []int32
}

// spans is an interval tree of the groups' ranges: a list sorted by First, in
// which the middle of each part is the root of that part.
type spans []span

type span struct {
	job.Range
	reach job.Index // the highest Last under this root
	group int32
}

func byFirst(a, b job.Range) int { return cmp.Compare(a.First, b.First) }

func (s spans) measure() job.Index {
	if len(s) == 0 {
		return 0
	}
	mid := len(s) / 2
	s[mid].reach = max(s[mid].Last, s[:mid].measure(), s[mid+1:].measure())
	return s[mid].reach
}

func (s spans) overlapping(r job.Range, found func(group int32)) {
	for len(s) > 0 && s[len(s)/2].reach >= r.First {
		mid := len(s) / 2
		s[:mid].overlapping(r, found)
		if s[mid].First > r.Last {
			return
		}
		if s[mid].Last >= r.First {
			found(s[mid].group)
		}
		s = s[mid+1:]
	}
}

// index groups the entries by their tasks, in order of first appearance.
func (c *Catalog) index(total int) error {
	// A large folder's entries share one Set, which is looked at only once.
	type identity struct {
		first *job.Range
		n     int
	}
	seen, equal := map[identity]int32{}, map[string]int32{}
	var key []byte
	for k := range c.entries {
		e := &c.entries[k]
		if e.Tasks.Empty() {
			c.common = append(c.common, int32(k))
			continue
		}
		id := identity{&e.Tasks[0], len(e.Tasks)}
		g, known := seen[id]
		if !known {
			if !e.Tasks.Valid(total) {
				return fmt.Errorf("the input %q goes to tasks that the job does not have", e.Path)
			}
			key = appendSet(key[:0], e.Tasks)
			if g, known = equal[string(key)]; !known {
				g = int32(len(c.groups))
				equal[string(key)], c.groups = g, append(c.groups, group{tasks: e.Tasks})
				if len(c.spans)+len(e.Tasks) > MaxRanges {
					return fmt.Errorf("the inputs go to more than %d separate runs of tasks, the limit for one job: give the group of values that names files first, or split the job", MaxRanges)
				}
				for _, r := range e.Tasks {
					c.spans = append(c.spans, span{Range: r, group: g})
				}
			}
			if len(e.Tasks) > 1 {
				seen[id] = g
			}
		}
		e.Tasks, c.groups[g].entries = c.groups[g].tasks, append(c.groups[g].entries, int32(k))
	}
	slices.SortFunc(c.spans, func(a, b span) int { return byFirst(a.Range, b.Range) })
	c.spans.measure()
	return nil
}

// Task returns the entries of one task, in the order of Entries.
func (c *Catalog) Task(i job.Index) []*Entry {
	return c.pick(append(c.particular(job.Span(i, i)), c.common...))
}

// particular returns the entries that any of tasks gets, but not every task.
func (c *Catalog) particular(tasks job.Set) (entries []int32) {
	var groups []int32
	for _, r := range tasks {
		c.spans.overlapping(r, func(g int32) { groups = append(groups, g) })
	}
	slices.Sort(groups)
	for _, g := range slices.Compact(groups) {
		entries = append(entries, c.groups[g].entries...)
	}
	return entries
}

func (c *Catalog) pick(places []int32) []*Entry {
	slices.Sort(places)
	entries := make([]*Entry, len(places))
	for k, place := range places {
		entries[k] = &c.entries[place]
	}
	return entries
}
