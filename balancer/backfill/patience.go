package backfill

// The default's parameters. All are ratios, so it treats milliseconds as it does days.
const (
	// Patience is so many tenures, plus a share of the time that the pool needs for all its work.
	patientTenures = 2.25
	backlogShare   = 1.0 / 3
	// That share is at most so many tenures, or a growing queue would put a task off for ever.
	backlogTenures = 20
	// Leniency falls from 1 at a wait of one patience to 0 at a wait of so many.
	strictAfter = 3
	// A task no longer than this share of patience, times leniency, goes before the oldest.
	triflingShare = 0.015
)

// tenure is how long a busy slot is typically held: the mean expected run time of the
// tasks that have started, weighted by their slot time.
type tenure struct{ weighted, weights float64 }

func (m *tenure) observe(t Task) {
	area := float64(t.Width) * float64(t.Expected)
	m.weighted, m.weights = m.weighted+area*float64(t.Expected), m.weights+area
}

// patience is how long a task may wait, in nanoseconds, before it goes ahead of shorter ones.
func (p *Planner) patience() float64 {
	if p.tenure.weights == 0 {
		return 0
	}
	var work float64
	for _, t := range p.pool.Running {
		work += float64(t.Width) * float64(max(t.Expected-(p.pool.Now-t.Since), 0))
	}
	for _, t := range p.waiting {
		work += float64(t.Width) * float64(t.Expected)
	}
	tenure := p.tenure.weighted / p.tenure.weights
	return patientTenures*tenure + min(backlogShare*work/float64(p.pool.Slots), backlogTenures*tenure)
}

// startShortest starts the tasks that are out of patience, oldest first, and then the
// rest, shortest first. It returns the first that does not fit, and the leniency with
// which others may pass it.
func (p *Planner) startShortest() (head int, leniency float64) {
	if p.allFit() {
		return p.startInOrder(), 1
	}
	patience := p.patience()
	for i, t := range p.waiting {
		if !p.pending(i) {
			continue
		}
		waited := float64(p.pool.Now - t.Since)
		if waited <= patience {
			break
		}
		leniency = max(strictAfter-waited/patience, 0) / (strictAfter - 1)
		if p.startTrifles(triflingShare * patience * leniency); p.started[i] {
			continue
		}
		if t.Width > p.free {
			return i, leniency
		}
		p.start(i)
	}
	for p.free > 0 {
		if head = p.shortest(p.pool.Slots, nil, 0); head == none || p.waiting[head].Width > p.free {
			return head, 1
		}
		p.start(head)
	}
	return none, 1
}

func (p *Planner) allFit() bool {
	free := p.free
	for i := 0; i < len(p.waiting) && free >= 0; i++ {
		free -= p.waiting[i].Width
	}
	return free >= 0
}

// startTrifles starts what fits and is shorter than limit nanoseconds.
func (p *Planner) startTrifles(limit float64) {
	for limit > 0 && p.free > 0 {
		i := p.shortest(p.free, nil, 0)
		if i == none || p.squaredLength(&p.waiting[i]) >= limit*limit {
			return
		}
		p.start(i)
	}
}
