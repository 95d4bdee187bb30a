package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const sampled = 80 // results

// sample returns a ledger with a record of each kind, without its unused end.
func sample(f *testing.F) (path string, file []byte) {
	l := openAt(f, filepath.Join(f.TempDir(), "ledger.db"))
	l.Apply([]core.Write{
		newJob("j", "name", sampled), successes("j", slices.Collect(job.Span(1, sampled).All())...),
		core.PutState{Job: "j", State: core.State{Done: true}},
		newJob("k", "", 90), successes("k", 2), core.PutTries{Job: "k", Tries: []core.Tries{{Index: 85, Next: 2}}},
		core.PutPeers{Peers: []overlay.Contact{{ID: "p"}}}, core.PutParcel{Parcel: parcel(1)},
	}, 1)
	check(f, l.PutProfile(f.Context(), Profile{Boot: 1}))
	check(f, l.Close())
	l = openAt(f, l.path)
	var used int64
	check(f, l.view(func(tx *bolt.Tx) error { used = tx.Size(); return nil }))
	check(f, l.Close())
	file, err := os.ReadFile(l.path)
	check(f, err)
	return l.path, file[:used]
}

// readWhole reads what a start and then `grove logs` would. Any error must name the file.
func readWhole(t *testing.T, path string) (results []job.Result, ok bool) {
	l, err := Open(path, hclog.NewNullLogger())
	if err == nil {
		var page, arrived Page
		_, err = l.Memory()
		if err == nil {
			_, err = l.Profile()
		}
		if err == nil {
			page, err = l.Read("j", Query{ByIndex: true})
		}
		if err == nil {
			arrived, err = l.Read("j", Query{})
		}
		if check(t, l.Close()); err == nil {
			return append(page.Results, arrived.Results...), true
		}
	}
	if !strings.Contains(err.Error(), path) && !errors.As(err, new(*UnknownJobError)) {
		t.Fatalf("%q does not name the file", err)
	}
	return nil, false
}

// FuzzFile overwrites any part of a ledger. That may be refused, but may not alter or hide a result.
func FuzzFile(f *testing.F) {
	path, whole := sample(f)
	for at := 0; at < len(whole); at += os.Getpagesize() {
		f.Add(uint32(at+8), []byte{1, 0, 0xff, 0xff}) // a page's kind and count
		f.Add(uint32(at+10), []byte{1, 0})
		f.Add(uint32(at+11), []byte{1, 0, 0xff, 0xff})
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		file := slices.Clone(whole)
		copy(file[at%uint32(len(file)):], patch)
		// A new file, because bbolt keeps its lock on one that made it panic.
		check(t, errors.Join(os.Remove(path), os.WriteFile(path, file, 0o600)))
		results, ok := readWhole(t, path)
		if ok {
			equal(t, "results in both orders", len(results), 2*sampled)
		}
		for _, r := range results {
			if want := result(r.Index, job.Succeeded, 1); !reflect.DeepEqual(r, want) {
				t.Fatalf("got %+v, want %+v", r, want)
			}
		}
	})
}

// FuzzRecord gives one record any content, under a right checksum.
func FuzzRecord(f *testing.F) {
	path, whole := sample(f)
	type place struct {
		buckets [][]byte
		key     []byte
	}
	var places []place
	var walk func(*bolt.Bucket, [][]byte)
	walk = func(b *bolt.Bucket, buckets [][]byte) {
		c, seen := b.Cursor(), 0
		for key, record := c.First(); key != nil && seen < 8; key, record = c.Next() {
			if seen++; record == nil {
				walk(b.Bucket(key), slices.Concat(buckets, [][]byte{slices.Clone(key)}))
			} else if data, err := decode(key, record, func(b []byte) ([]byte, error) { return slices.Clone(b), nil }); err == nil && (seen == 1 || len(buckets) < 3) {
				f.Add(uint8(len(places)), data)
				places = append(places, place{buckets, slices.Clone(key)})
			}
		}
	}
	l := openAt(f, path)
	check(f, l.view(func(tx *bolt.Tx) error {
		for _, name := range topBuckets {
			walk(tx.Bucket(name), [][]byte{name})
		}
		return nil
	}))
	check(f, l.Close())
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		check(t, os.WriteFile(path, whole, 0o600))
		db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true, NoGrowSync: true})
		check(t, err)
		p := places[int(which)%len(places)]
		check(t, errors.Join(db.Update(func(tx *bolt.Tx) error {
			b := tx.Bucket(p.buckets[0])
			for _, name := range p.buckets[1:] {
				b = b.Bucket(name)
			}
			return b.Put(p.key, seal(p.key, slices.Clone(data)))
		}), db.Close()))
		readWhole(t, path)
	})
}
