package ledger

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/job"
)

// list has every job's Entry in memory, as of the last commit, so that no look at all jobs reads
// a page for each. An Entry in it never changes: a commit replaces it.
type list struct {
	mu      sync.RWMutex
	entries []*Entry // by Serial
	byID    map[job.ID]*Entry
}

// Entries returns every job, oldest first. The caller may change the slice, but no Entry.
func (l *Ledger) Entries() []*Entry {
	l.list.mu.RLock()
	defer l.list.mu.RUnlock()
	return slices.Clone(l.list.entries)
}

// Entry returns the job with exactly this ID, or nil. The caller must not change it.
func (l *Ledger) Entry(id job.ID) *Entry {
	l.list.mu.RLock()
	defer l.list.mu.RUnlock()
	return l.list.byID[id]
}

func (l *Ledger) loadList(tx *bolt.Tx) error {
	l.list.byID = map[job.ID]*Entry{}
	return tx.Bucket(bucketOrder).ForEach(func(_, id []byte) error {
		j, err := findJob(tx, job.ID(id))
		if j == nil {
			return cmp.Or[error](err, damage(fmt.Sprintf("job %q is listed but missing", id)))
		}
		l.list.put(j.summary.Entry)
		l.touch(tx, viewBytes)
		return nil
	})
}

// follow takes in a change that is on disk.
func (x *list) follow(c *change) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, id := range c.removed {
		if e := x.byID[id]; e != nil {
			k, _ := x.place(e.Serial)
			x.entries = slices.Delete(x.entries, k, k+1)
			delete(x.byID, id)
		}
	}
	for _, j := range c.jobs {
		x.put(j.summary.Entry)
	}
}

func (x *list) place(serial uint64) (int, bool) {
	return slices.BinarySearchFunc(x.entries, serial, func(e *Entry, serial uint64) int { return cmp.Compare(e.Serial, serial) })
}

func (x *list) put(e Entry) {
	k, found := x.place(e.Serial)
	if k > 0 { // these are most of an entry's memory, and seldom differ
		before := x.entries[k-1]
		share(&e.Origin, before.Origin)
		share(&e.Keepers, before.Keepers)
		share(&e.Term, before.Term)
		share(&e.User, before.User)
	}
	if !found {
		x.entries = slices.Insert(x.entries, k, nil)
	}
	x.entries[k], x.byID[e.ID] = &e, &e
}

// share has a value use the memory of another, if they are equal.
func share[T any](v *T, other T) {
	if reflect.DeepEqual(*v, other) {
		*v = other
	}
}
