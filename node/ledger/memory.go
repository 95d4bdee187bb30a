package ledger

import (
	"context"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
)

// Profile is what keeps a node the same node, in the same place, across restarts.
type Profile struct {
	Boot    uint32 `json:"boot"` // rises with each start
	Name    string `json:"name"`
	Site    string `json:"site"`
	Cluster string `json:"cluster"`
	Slots   int    `json:"slots"`
	// Listen is the addresses as they were asked for, and Bound the same ones
	// with the ports that were picked.
	Listen []string `json:"listen"`
	Bound  []string `json:"bound"`
	// Announce is addresses that lead to the node from outside.
	Announce []string `json:"announce"`
}

// Profile returns the zero Profile for a node that never started.
func (l *Ledger) Profile() (p Profile, err error) {
	err = l.view(func(tx *bolt.Tx) error {
		if b := tx.Bucket(bucketNode); b.Get(keyProfile) != nil {
			p, err = get(b, keyProfile, fromJSON[Profile])
		}
		return err
	})
	return p, err
}

// PutProfile returns once p is on disk.
func (l *Ledger) PutProfile(ctx context.Context, p Profile) error {
	return l.await(ctx, func(c *change) error { return put(c.tx.Bucket(bucketNode), keyProfile, p, toJSON) })
}

// Memory returns what the core needs to carry on after a restart.
func (l *Ledger) Memory() (mem core.Memory, err error) {
	for _, s := range l.Entries() {
		if s.Settled {
			continue
		}
		stored, err := l.Stored(s.ID)
		if err != nil {
			return mem, err
		}
		mem.Jobs = append(mem.Jobs, stored)
	}
	if mem.Farewells, err = l.Farewells(); err != nil {
		return mem, err
	}
	err = l.view(func(tx *bolt.Tx) (err error) {
		if b := tx.Bucket(bucketNode); b.Get(keyPeers) != nil {
			if mem.Peers, err = get(b, keyPeers, wire.UnmarshalContacts); err != nil {
				return err
			}
		}
		if b := tx.Bucket(bucketNode); b.Get(keyPlace) != nil {
			if mem.Place, err = get(b, keyPlace, fromJSON[overlay.Path]); err != nil {
				return err
			}
		}
		mem.Parcels, err = all(tx.Bucket(bucketParcels), wire.UnmarshalParcel)
		return err
	})
	return mem, err
}

// Farewells returns those that keepers have yet to answer.
func (l *Ledger) Farewells() (list []core.Farewell, err error) {
	err = l.view(func(tx *bolt.Tx) error {
		list, err = all(tx.Bucket(bucketFarewells), wire.UnmarshalFarewell)
		return err
	})
	return list, err
}

// Stored returns a job as the core takes it.
func (l *Ledger) Stored(id job.ID) (*core.Stored, error) {
	const shedEvery = 1 << 14
	s := new(core.Stored)
	err := l.viewJob(id, func(j *openJob) (err error) {
		if s.Manifest, err = j.manifest(); err != nil {
			return err
		}
		if s.State, err = get(j.root, keyState, wire.UnmarshalState); err != nil {
			return err
		}
		if s.Tries, err = all(j.tries, wire.UnmarshalTries); err != nil {
			return err
		}
		seen := 0
		err = j.index.ForEach(func(key, record []byte) error {
			if seen++; seen%shedEvery == 0 {
				shed(j.root.Tx())
			}
			e, err := decode(key, record, unmarshalEntry)
			if e.succeeded {
				s.Succeeded.Insert(indexOf(key))
			} else if err == nil {
				s.Failed = append(s.Failed, core.Task{Index: indexOf(key), Try: e.try})
			}
			return err
		})
		if err == nil && seen != j.summary.Recorded() {
			return damage("the results of job " + id + " do not match their count")
		}
		return err
	})
	return s, err
}

func all[T any](b *bolt.Bucket, unmarshal func([]byte) (T, error)) (list []T, err error) {
	err = b.ForEach(func(key, record []byte) error {
		v, err := decode(key, record, unmarshal)
		list = append(list, v)
		return err
	})
	return list, err
}
