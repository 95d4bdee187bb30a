package backfill

// A Planner applies a policy. The zero value keeps the caller's order, and reserves as
// the default does. It keeps only buffers between calls, so it soon stops allocating.
type Planner struct {
	starts   []int
	releases []release
}

// Plan returns the indices of the waiting tasks that start now. They are valid until the next call.
func (p *Planner) Plan(pool Pool, waiting []Task) []int {
	p.starts = p.starts[:0]
	free, head := pool.Free(), 0
	for ; head < len(waiting) && (waiting[head].Width <= free || waiting[head].Width > pool.Slots); head++ {
		if waiting[head].Width <= free {
			p.starts, free = append(p.starts, head), free-waiting[head].Width
		}
	}
	if head == len(waiting) || free == 0 {
		return p.starts
	}
	p.releases = p.releases[:0]
	for _, t := range pool.Running {
		p.releases = append(p.releases, guarded(t, pool.Now, waiting[head].Since))
	}
	for _, i := range p.starts {
		t := waiting[i]
		t.Since = pool.Now
		p.releases = append(p.releases, guarded(t, pool.Now, waiting[head].Since))
	}
	r := reserve(waiting[head].Width, pool.Slots, p.releases)
	for i := head + 1; i < len(waiting); i++ {
		if t := waiting[i]; r.Room(t.Width, t.Cautious) > 0 {
			r.Take(t.Width, t.Cautious)
			p.starts = append(p.starts, i)
		}
	}
	return p.starts
}
