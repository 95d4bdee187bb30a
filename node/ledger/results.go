package ledger

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// A page is small so that its transaction is short: bbolt cannot grow its map,
// and so may be unable to commit, while one is open.
const (
	pageResults = 512
	pageBytes   = 1 << 20
)

// Query selects results of one job.
type Query struct {
	// Arrival leaves out the results that were stored up to that one.
	Arrival uint64
	// ByIndex reads in index order instead of arrival order. The fields below
	// apply only with it.
	ByIndex bool
	After   job.Index
	Through job.Index // 0 means to the end
	// Gapless stops at a task that may yet get a result.
	Gapless bool
}

// Page is the first results of a Query, and the job as it was at that moment.
type Page struct {
	Summary *Summary
	Results []job.Result
	Next    Query // selects the rest
	More    bool  // the page was full
}

// Read returns one page of results.
func (l *Ledger) Read(id job.ID, q Query) (Page, error) {
	p := pager{Next: q}
	err := l.viewJob(id, func(j *openJob) error {
		p.Summary = j.summary
		read := p.byArrival
		if q.ByIndex {
			read = p.byIndex
		}
		if err := read(j); err != nil {
			return err
		}
		if !p.whole(q) {
			return damage("some results of job " + id + " are missing")
		}
		return nil
	})
	return p.Page, err
}

// whole reports whether the page passed over no record that must be there, as far as the
// job's counts tell. A damaged page of the file can hide records, which no checksum shows.
func (p *pager) whole(q Query) bool {
	s := p.Summary
	from, to, end, dense := q.Arrival, p.Next.Arrival, s.Arrivals, s.Arrivals == uint64(s.Recorded())
	if q.ByIndex {
		from, to, end, dense = uint64(q.After), uint64(p.Next.After), uint64(s.Total), s.Recorded() == s.Total
		end = min(end, cmp.Or(uint64(q.Through), end))
	}
	return !dense || from >= end || to-from == p.taken && (p.More || to == end)
}

type pager struct {
	Page
	seen, bytes int
	taken       uint64 // records that Next has moved past
}

// full is called before each result that might go on the page.
func (p *pager) full() bool {
	p.seen++
	p.More = p.seen > pageResults || p.bytes > pageBytes
	return p.More
}

func (p *pager) add(key, record []byte) error {
	r, err := decode(key, record, wire.UnmarshalResult)
	p.Results, p.bytes = append(p.Results, r), p.bytes+len(record)
	return err
}

func (p *pager) byArrival(j *openJob) error {
	if p.Next.Arrival >= j.summary.Arrivals {
		return nil
	}
	c := j.results.Cursor()
	for key, record := c.Seek(serialKey(p.Next.Arrival + 1)); key != nil && !p.full(); key, record = c.Next() {
		if err := p.add(key, record); err != nil {
			return err
		}
		p.Next.Arrival, p.taken = binary.BigEndian.Uint64(key), p.taken+1
	}
	return nil
}

func (p *pager) byIndex(j *openJob) error {
	q := &p.Next
	if q.After == math.MaxUint32 {
		return nil
	}
	c := j.index.Cursor()
	for key, record := c.Seek(indexKey(q.After + 1)); key != nil; key, record = c.Next() {
		e, err := decode(key, record, unmarshalEntry)
		if err != nil {
			return err
		}
		i := indexOf(key)
		gap := i != q.After+1 && q.Gapless && !j.summary.Done
		if gap || (q.Through != 0 && i > q.Through) || p.full() {
			break
		}
		if e.arrival > q.Arrival {
			if err := p.add(serialKey(e.arrival), j.results.Get(serialKey(e.arrival))); err != nil {
				return err
			}
		}
		q.After, p.taken = i, p.taken+1
	}
	return nil
}

// Results returns the first results that are stored of some tasks: about a page's
// bytes, but only whole gangs.
func (l *Ledger) Results(id job.ID, tasks job.Set) ([]job.Result, error) {
	var p pager
	err := l.viewJob(id, func(j *openJob) error {
		for i := range tasks.All() {
			if p.bytes > pageBytes && int(i-1)%j.summary.Gang == 0 {
				break
			}
			key := indexKey(i)
			record := j.index.Get(key)
			if record == nil {
				continue
			}
			e, err := decode(key, record, unmarshalEntry)
			if err == nil {
				err = p.add(serialKey(e.arrival), j.results.Get(serialKey(e.arrival)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return p.Results, err
}
