package baseline

import (
	"slices"
	"sort"

	"github.com/grovegrid/grove/node/core"
)

// line is the one queue of central and ideal. It shares slots evenly among
// submitters, and then among each one's jobs. The older job wins a tie.
type line struct {
	submitters []*submitter // those with waiting tasks
	byName     map[string]*submitter
}

type submitter struct {
	waiting []core.Backlog // oldest first
	served  []core.Backlog // those that may have tasks in slots
	listed  map[core.Backlog]bool
}

// restock lists the tasks that have joined a node's stock.
func (l *line) restock(node core.Local) {
	for b := range node.Backlogs() {
		if b.Stock() {
			l.add(b)
		}
	}
}

func (l *line) add(b core.Backlog) {
	s := l.byName[b.Job().Submitter]
	if s == nil {
		if s = (&submitter{listed: map[core.Backlog]bool{}}); l.byName == nil {
			l.byName = map[string]*submitter{}
		}
		l.byName[b.Job().Submitter] = s
	}
	if s.listed[b] {
		return
	}
	if len(s.waiting) == 0 {
		l.submitters = append(l.submitters, s)
	}
	i := sort.Search(len(s.waiting), func(i int) bool { return s.waiting[i].Job().Submitted > b.Job().Submitted })
	s.waiting, s.listed[b] = slices.Insert(s.waiting, i, b), true
	if b.Dealt() > 0 && !slices.Contains(s.served, b) {
		s.served = append(s.served, b)
	}
}

// forget drops a submitter whose node is gone.
func (l *line) forget(name string) {
	s := l.byName[name]
	delete(l.byName, name)
	l.submitters = slices.DeleteFunc(l.submitters, func(o *submitter) bool { return o == s })
}

// next returns the job whose turn it is. The caller deals one of its tasks.
func (l *line) next() (core.Backlog, bool) {
	l.submitters = slices.DeleteFunc(l.submitters, func(s *submitter) bool { return !s.waits() })
	if len(l.submitters) == 0 {
		return core.Backlog{}, false
	}
	best := l.submitters[0]
	if len(l.submitters) > 1 {
		least := best.share()
		for _, s := range l.submitters[1:] {
			share := s.share()
			if share < least || (share == least && s.waiting[0].Job().Submitted < best.waiting[0].Job().Submitted) {
				best, least = s, share
			}
		}
	}
	b := best.neediest()
	if len(l.submitters) == 1 {
		best.share() // only to forget the jobs that have ended
	}
	if !slices.Contains(best.served, b) {
		best.served = append(best.served, b)
	}
	return b, true
}

// waits reports whether s has a waiting task, which is then in its first job.
func (s *submitter) waits() bool {
	for len(s.waiting) > 0 && s.waiting[0].Waiting() == 0 {
		delete(s.listed, s.waiting[0])
		s.waiting = s.waiting[1:]
	}
	return len(s.waiting) > 0
}

// share returns how many slots s has, and drops from served the jobs that have none.
func (s *submitter) share() (slots int) {
	s.served = slices.DeleteFunc(s.served, func(b core.Backlog) bool {
		dealt := b.Dealt()
		slots += dealt
		return dealt == 0
	})
	return slots
}

func (s *submitter) neediest() core.Backlog {
	best, least := s.waiting[0], s.waiting[0].Dealt()
	for i := 1; i < len(s.waiting) && least > 0; i++ {
		if b := s.waiting[i]; b.Waiting() > 0 && b.Dealt() < least {
			best, least = b, b.Dealt()
		}
	}
	return best
}
