package node

import (
	"bytes"
	"crypto/sha256"
	"testing"

	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/job"
)

// FuzzUpload sends any bytes as the content of a job's inputs. Only what the catalog names may be stored.
func FuzzUpload(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00one\x00\x00\x00\x01three"))
	f.Add([]byte("\x00\x00\x00\x01wrong\xff\xff\xff\xff"))
	inputs := folder{"a": "one", "b": "three"}
	f.Fuzz(func(t *testing.T, body []byte) {
		store, err := content.Open(t.TempDir(), mebibyte, func(int64) error { return nil })
		check(t, err)
		n := &node{uploads: uploads{open: map[uploadKey]*upload{}}}
		u := n.uploads.add(store, job.Owner, inputs.catalog(t, 1))
		defer u.expiry.Stop()
		in := u.hold.Intake()
		_ = n.receive(in, u, bytes.NewReader(body))
		check(t, in.Close())
		for _, text := range inputs {
			if h := sha256.Sum256([]byte(text)); store.Has(h) {
				stored, err := store.ReadAll(h, mebibyte)
				check(t, err)
				equal(t, "stored, and sent", []any{string(stored), bytes.Contains(body, stored)}, []any{text, true})
			}
		}
	})
}
