package ledger

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

// A page is small so that its transaction is short: bbolt cannot grow its map,
// and so may be unable to commit, while one is open.
const (
	pageResults = 512
	pageBytes   = 1 << 20
	// A page that gets past fewResults is likely to fill.
	fewResults = 32
)

// Query selects results of one job.
type Query struct {
	// Arrival leaves out the results that were stored up to that one.
	Arrival uint64
	Form    Form
	// ByIndex reads in index order instead of arrival order. The fields below
	// apply only with it.
	ByIndex bool
	After   job.Index
	Through job.Index // 0 means to the end
	// Gapless stops at a task that may yet get a result.
	Gapless bool
}

// Form is how a Page gives its results.
type Form uint8

// The forms.
const (
	Whole    Form = iota
	Outlined      // with only what a wire.Outliner reads
	Encoded       // in Page.Encoded, for one who only passes them on
)

// Page is the first results of a Query, and the job as it was at that moment.
type Page struct {
	Summary *Summary
	Results []job.Result
	Encoded []byte // as by wire.MarshalResults, or nil if there are none
	Next    Query  // selects the rest
	More    bool   // the page was full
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
		if l.touch(j.root.Tx(), p.bytes); !p.whole(q) {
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
	results     *bolt.Cursor
	key         [8]byte
	outliner    wire.Outliner
}

// full is called before each result that might go on the page.
func (p *pager) full() bool {
	p.seen++
	p.More = p.seen > pageResults || p.bytes > pageBytes
	return p.More
}

func (p *pager) add(key, record []byte) (err error) {
	if p.bytes += len(record); p.Next.Form == Encoded {
		if p.taken == fewResults {
			p.Encoded = slices.Grow(p.Encoded, min(p.bytes/fewResults*pageResults, pageBytes))
		}
		p.Encoded, err = decode(key, record, func(data []byte) ([]byte, error) { return wire.AppendResult(p.Encoded, data) })
		return err
	}
	if len(p.Results) == fewResults {
		p.Results = slices.Grow(p.Results, pageResults-fewResults)
	}
	unmarshal := wire.UnmarshalResult
	if p.Next.Form == Outlined {
		unmarshal = p.outliner.Unmarshal
	}
	r, err := decode(key, record, unmarshal)
	p.Results = append(p.Results, r)
	return err
}

// addArrival finds a result by its arrival, which is often the one after the last.
func (p *pager) addArrival(j *openJob, arrival uint64) error {
	var found, record []byte
	key := binary.BigEndian.AppendUint64(p.key[:0], arrival)
	if p.results == nil {
		p.results = j.results.Cursor()
	} else {
		found, record = p.results.Next()
	}
	if !bytes.Equal(found, key) {
		_, record = p.results.Seek(key) // another key's record fails the checksum
	}
	return p.add(key, record)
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
			if err := p.addArrival(j, e.arrival); err != nil {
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
				err = p.addArrival(j, e.arrival)
			}
			if err != nil {
				return err
			}
		}
		l.touch(j.root.Tx(), p.bytes)
		return nil
	})
	return p.Results, err
}
