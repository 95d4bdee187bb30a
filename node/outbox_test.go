package node

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
)

const printedText = "what a task printed"

var printed = core.Blob{Hash: sha256.Sum256([]byte(printedText)), Size: balancer.Bytes(len(printedText))}

func printedExit() job.Exit {
	return job.Exit{Outcome: job.Succeeded, Stdout: job.Output{Size: int64(printed.Size), Hash: &printed.Hash}}
}

func parcelFor(origin overlay.ID, id job.BatchID) core.Parcel {
	return core.Parcel{Origin: overlay.Contact{ID: origin}, Batch: &job.Batch{ID: id, Job: "j", Results: []job.Result{{Exit: printedExit()}}}}
}

func putPrinted(store *blob.Store, id job.ID) error {
	w, err := store.Create(id)
	if err == nil {
		err = w.Fill(strings.NewReader(printedText), printed)
	}
	if err == nil {
		_, err = w.Commit()
	}
	return err
}

// stocked returns an outbox whose store holds printed, for job j.
func stocked(t testing.TB) *outbox {
	store, err := blob.Open(t.TempDir())
	if err == nil {
		err = putPrinted(store, "j")
	}
	if err != nil {
		t.Fatal(err)
	}
	return newOutbox("self", store, hclog.NewNullLogger())
}

func (o *outbox) survives(after time.Duration, writes ...core.Write) bool {
	o.apply(&core.Effects{Writes: writes})
	o.sweep(time.Now().Add(after))
	return o.blobs.Has("j", printed.Hash)
}

func TestABlobGoesWithItsLastParcel(t *testing.T) {
	o, one, two := stocked(t), parcelFor("origin", 1), parcelFor("origin", 2)
	equal(t, "kept for the other parcel", o.survives(time.Hour, core.PutParcel{Parcel: one}, core.PutParcel{Parcel: two}, core.DropParcel{Parcel: one}), true)
	equal(t, "kept after both", o.survives(0, core.DropParcel{Parcel: two}), false)
	equal(t, "entries left", len(o.kept)+len(o.spare), 0)

	own := parcelFor("self", 1)
	equal(t, "kept for an own job", stocked(t).survives(time.Hour, core.PutParcel{Parcel: own}, core.DropParcel{Parcel: own}), true)
}

func TestACopyAndAParcelEachKeepABlob(t *testing.T) {
	parcel, keep := parcelFor("origin", 1), core.PutJob{Manifest: &job.Manifest{ID: "j"}}
	o := stocked(t)
	equal(t, "kept for the copy", o.survives(time.Hour, core.PutParcel{Parcel: parcel}, keep, core.DropParcel{Parcel: parcel}), true)
	o.survives(0, core.DropJob{Job: "j"})
	check(t, o.removeJob("j"))
	equal(t, "kept after the copy", o.survives(0), false)

	o = stocked(t)
	o.survives(0, keep, core.PutParcel{Parcel: parcel}, core.DropJob{Job: "j"})
	check(t, o.removeJob("j"))
	equal(t, "kept for the parcel", o.survives(time.Hour), true)
	equal(t, "kept after the parcel", o.survives(0, core.DropParcel{Parcel: parcel}), false)
}

func TestAKeeperDropsACheckpointUnlessItsCopyNamesTheBlob(t *testing.T) {
	saved := parcelFor("origin", 1)
	saved.Batch.Results[0].Exit = job.Exit{Outcome: job.Evicted, Files: printedExit().Stdout}
	for _, test := range []struct {
		what      string
		ledger    []job.Hash
		meanwhile []core.Write
		stays     bool
	}{
		{what: "named nowhere"},
		{what: "named in the ledger", ledger: []job.Hash{printed.Hash}, stays: true},
		{what: "named meanwhile", meanwhile: []core.Write{core.PutResults{Job: "j", Results: []job.Result{{Exit: printedExit()}}}}, stays: true},
	} {
		o := stocked(t)
		kept := o.survives(time.Hour, core.PutJob{Manifest: &job.Manifest{ID: "j"}}, core.PutParcel{Parcel: saved}, core.DropParcel{Parcel: saved})
		equal(t, "kept until the ledger is read", kept, true)
		o.judge("j", o.suspects()["j"], test.ledger)
		equal(t, test.what, o.survives(time.Hour, test.meanwhile...), test.stays)
		equal(t, "entries left", len(o.kept)+len(o.spare), 0)
	}
}

func TestABlobIsKeptWhileAnotherTaskMayNameIt(t *testing.T) {
	o, parcel := stocked(t), parcelFor("origin", 1)
	m := &job.Manifest{ID: "j", Origin: parcel.Origin}
	report := func() job.Outcome {
		return o.ran(core.Ran{Ended: []core.Ended{{Exit: printedExit()}}}).Ended[0].Outcome
	}
	o.apply(&core.Effects{Starts: []core.Start{{Job: m, Tasks: make([]core.Task, 3)}}})

	equal(t, "the first task", report(), job.Succeeded)
	equal(t, "kept while the job runs", o.survives(0, core.PutParcel{Parcel: parcel}, core.DropParcel{Parcel: parcel}), true)
	equal(t, "the second task", report(), job.Succeeded)
	equal(t, "kept for its parcel", o.survives(reuseWindow), true)
	equal(t, "kept with no parcel in sight", o.survives(parcelWindow), false)
	equal(t, "a task whose blob is gone", report(), job.Lost)
}

func TestOnlyAnOwedBlobIsSentAndOnlyTheRightOne(t *testing.T) {
	o := stocked(t)
	fetches := func(id job.ID, b core.Blob) bool {
		store, err := blob.Open(t.TempDir())
		check(t, err)
		near, far := net.Pipe()
		go func() { _, _ = o.serve(far, o.owes), far.Close() }()
		_, err = pullOutputs(store, id, []core.Blob{b}, func(request transfer.Request, take taker) error {
			return transfer.Download(near, request, take)
		})
		check(t, near.Close())
		equal(t, "stored without an error", store.Has(id, b.Hash), err == nil)
		return err == nil
	}
	equal(t, "with no parcel", fetches("j", printed), false)
	o.put(parcelFor("origin", 1))
	equal(t, "with one", fetches("j", printed), true)
	equal(t, "another job", fetches("k", printed), false)
	equal(t, "another size", fetches("j", core.Blob{Hash: printed.Hash, Size: 3}), false)

	file, err := o.blobs.Open("j", printed.Hash)
	check(t, err)
	check(t, file.Close())
	check(t, os.Remove(file.Name()))
	check(t, os.WriteFile(file.Name(), []byte(strings.ToUpper(printedText)), 0o600))
	equal(t, "altered content", fetches("j", printed), false)
}

func FuzzServe(f *testing.F) {
	o := stocked(f)
	f.Add(append(append([]byte("\x01j\x01"), printed.Hash[:]...), 0))
	f.Fuzz(func(t *testing.T, request []byte) {
		var answer bytes.Buffer
		_ = o.serve(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(request), &answer}, o.owes)
		equal(t, "sent with no parcel", strings.Contains(answer.String(), printedText), false)
	})
}
