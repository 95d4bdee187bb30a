package catalog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"

	"github.com/grovegrid/grove/node/job"
)

// An encoded catalog is magic, version and base, the groups' sets of tasks, and the
// entries. docs/files.md has the format.
const (
	magic   = "grove catalog\n"
	version = 1
)

var errMalformed = errors.New("the list of inputs is malformed")

func appendNumber[T int | int32 | int64 | job.Index | fs.FileMode](b []byte, n T) []byte {
	return binary.AppendUvarint(b, uint64(n))
}

func appendText(b []byte, s string) []byte { return append(appendNumber(b, len(s)), s...) }

func appendSet(b []byte, s job.Set) []byte {
	b = appendNumber(b, len(s))
	var last job.Index
	for _, r := range s {
		b, last = appendNumber(appendNumber(b, r.First-last), r.Last-r.First), r.Last
	}
	return b
}

// Encode returns the blob that Hash names.
func (c *Catalog) Encode() []byte {
	b := append(append(append(make([]byte, 0, c.size), magic...), version), c.base[:]...)
	b = appendNumber(b, len(c.groups))
	groupOf := make([]int32, len(c.entries)) // from 1; 0 is every task
	for g := range c.groups {
		b = appendSet(b, c.groups[g].tasks)
		for _, k := range c.groups[g].entries {
			groupOf[k] = int32(g + 1)
		}
	}
	b = appendNumber(b, len(c.entries))
	for k := range c.entries {
		e := &c.entries[k]
		b = appendNumber(append(appendText(b, e.Path), byte(e.Kind)), groupOf[k])
		switch e.Kind {
		case File:
			b = append(appendNumber(appendNumber(appendNumber(b, e.Mode), e.Size), e.Modified), e.Hash[:]...)
		case Link:
			b = appendText(b, e.Target)
		case Folder:
		}
	}
	return b
}

// Decode reads and checks a catalog, which may be a stranger's, for a job of that many tasks.
func Decode(data []byte, total int) (*Catalog, error) {
	c := new(Catalog)
	if err := c.name(data); err != nil {
		return nil, err
	}
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(rest) == 0 {
		return nil, errMalformed
	}
	if rest[0] != version {
		return nil, fmt.Errorf("the list of inputs has format %d and this Grove reads format %d: upgrade Grove", rest[0], version)
	}
	d := decoder{rest: rest[1:]}
	copy(c.base[:], d.take(len(c.base)))
	sets := make([]job.Set, d.count(MaxEntries, 3)+1)
	room := MaxRanges
	for g := range sets[1:] {
		sets[g+1] = d.set(room)
		room -= len(sets[g+1])
	}
	c.entries = make([]Entry, d.count(MaxEntries, 4))
	for k := range c.entries {
		c.entries[k] = d.entry(sets)
	}
	if d.failed || len(d.rest) > 0 {
		return nil, errMalformed
	}
	if err := c.prepare(total); err != nil {
		return nil, err
	}
	if !bytes.Equal(c.Encode(), data) { // so that a catalog has one hash
		return nil, errMalformed
	}
	return c, nil
}

// decoder gives zeros once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number(limit int64) int64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > uint64(limit) {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return int64(n)
}

// count reads the length of a list whose items take at least size bytes each.
func (d *decoder) count(limit, size int) int {
	return int(d.number(int64(min(limit, len(d.rest)/size))))
}

func (d *decoder) take(n int) (b []byte) {
	if n > len(d.rest) {
		d.fail()
		return nil
	}
	b, d.rest = d.rest[:n], d.rest[n:]
	return b
}

func (d *decoder) text() string { return string(d.take(d.count(MaxPathBytes, 1))) }

func (d *decoder) set(limit int) job.Set {
	s := make(job.Set, d.count(limit, 2))
	var last job.Index
	for k := range s {
		s[k].First = last + job.Index(d.number(job.MaxTasks))
		last = s[k].First + job.Index(d.number(job.MaxTasks))
		s[k].Last = last
	}
	return s
}

func (d *decoder) entry(sets []job.Set) Entry {
	e := Entry{Path: d.text(), Kind: Kind(d.number(int64(Link))), Tasks: sets[d.number(int64(len(sets)-1))]}
	switch e.Kind {
	case File:
		e.Mode, e.Size, e.Modified = fs.FileMode(d.number(int64(fs.ModePerm))), d.number(MaxFileBytes), d.number(math.MaxInt64)
		copy(e.Hash[:], d.take(len(e.Hash)))
	case Link:
		e.Target = d.text()
	case Folder:
	}
	return e
}
