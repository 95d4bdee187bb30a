package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func openAt(t failer, path string) *Ledger {
	t.Helper()
	l, err := Open(path, hclog.NewNullLogger())
	check(t, err)
	return l
}

func fresh(t *testing.T) *Ledger {
	l := openAt(t, filepath.Join(t.TempDir(), "ledger.db"))
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func reopened(t *testing.T, l *Ledger) *Ledger {
	check(t, l.Close())
	l = openAt(t, l.path)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func store(t *testing.T, l *Ledger, writes ...core.Write) {
	t.Helper()
	l.Apply(writes, l.Persisted()+1)
	check(t, l.Sync(t.Context()))
}

func newJob(id job.ID, name string, tasks uint32) core.PutJob {
	spec := job.Spec{Name: name, Args: []string{"echo", "\xff{}"}, Axes: []job.Axis{{First: 1, Step: 1, Count: tasks}}}
	return core.PutJob{Manifest: &job.Manifest{Spec: spec, ID: id, Submitted: 1e12, Proof: []byte("proof")}}
}

func result(i job.Index, outcome job.Outcome, try uint32) job.Result {
	out := fmt.Appendf(nil, "output of %d", i)
	return job.Result{
		Index: i, Attempt: job.Attempt{Try: try}, Node: fmt.Sprint("n", i%3), Cluster: "/s/c",
		Outcome: outcome, Elapsed: time.Second, Stdout: job.Output{Size: int64(len(out)), Inline: out},
	}
}

func successes(id job.ID, tasks ...job.Index) core.PutResults {
	put := core.PutResults{Job: id}
	for _, i := range tasks {
		put.Results = append(put.Results, result(i, job.Succeeded, 1))
	}
	return put
}

func parcel(id job.BatchID) core.Parcel {
	return core.Parcel{Origin: overlay.Contact{ID: "origin"}, Batch: &job.Batch{ID: id, Job: "far", Results: successes("far", 1).Results}}
}

// readAll follows a query to its end.
func readAll(t failer, l *Ledger, id job.ID, q Query) (tasks []job.Index, next Query) {
	t.Helper()
	for {
		page, err := l.Read(id, q)
		check(t, err)
		for _, r := range page.Results {
			tasks = append(tasks, r.Index)
		}
		if q = page.Next; !page.More {
			return tasks, q
		}
	}
}

func TestCloseFlushesAndARestartRemembers(t *testing.T) {
	l := fresh(t)
	profile := Profile{Boot: 3, Name: "a", Site: "s", Cluster: "c", Slots: -1, Bound: []string{"/ip4/127.0.0.1/tcp/9"}}
	check(t, l.PutProfile(t.Context(), profile))
	peers := []overlay.Contact{{ID: "p", Addrs: []string{"/ip4/127.0.0.1/tcp/1"}}}
	state := core.State{Generation: 1, Epoch: 2, Holders: peers}
	tries := core.Tries{Index: 5, Next: 2, Losses: 1}
	farewell := core.Farewell{To: peers[0], Job: "gone", Reason: core.Removed}
	first := newJob("zz", "", 6)
	l.Apply([]core.Write{
		first, newJob("done", "", 1), newJob("aa", "", 1),
		core.PutState{Job: "zz", State: state}, core.PutState{Job: "done", State: core.State{Done: true, Settled: true}},
		core.PutTries{Job: "zz", Tries: []core.Tries{{Index: 2, Next: 2}, tries}},
		successes("zz", 2, 1), core.PutResults{Job: "zz", Results: []job.Result{result(4, job.Exited, 3)}},
		core.PutFarewell{Farewell: farewell}, core.PutPeers{Peers: peers}, core.PutParcel{Parcel: parcel(7)},
	}, 1)

	l = reopened(t, l)
	mem, err := l.Memory()
	check(t, err)
	equal(t, "unfinished jobs", len(mem.Jobs), 2)
	equal(t, "the oldest", mem.Jobs[0], &core.Stored{
		Manifest: first.Manifest, State: state, Succeeded: job.Span(1, 2),
		Failed: []core.Task{{Index: 4, Try: 3}}, Tries: []core.Tries{tries},
	})
	equal(t, "farewells", mem.Farewells, []core.Farewell{farewell})
	equal(t, "peers", mem.Peers, peers)
	equal(t, "parcels", mem.Parcels, []core.Parcel{parcel(7)})
	got, err := l.Profile()
	check(t, err)
	equal(t, "profile", got, profile)

	store(t, l, core.DropParcel{Parcel: parcel(7)}, core.DropFarewell{Farewell: farewell})
	mem, err = l.Memory()
	check(t, err)
	equal(t, "parcels and farewells after the drop", len(mem.Parcels)+len(mem.Farewells), 0)
}

func TestOnlyUnacknowledgedParcelsReachTheDisk(t *testing.T) {
	l := fresh(t)
	commits := func() (id int) {
		check(t, l.view(func(tx *bolt.Tx) error { id = tx.ID(); return nil }))
		return id
	}
	before := commits()
	store(t, l, core.PutParcel{Parcel: parcel(1)}, core.DropParcel{Parcel: parcel(1)})
	equal(t, "commits for a parcel dropped in time", commits(), before)

	l.Apply([]core.Write{core.PutParcel{Parcel: parcel(2)}}, 2)
	eventually(t, "the parcel is written unasked", func() bool {
		mem, err := l.Memory()
		return err == nil && reflect.DeepEqual(mem.Parcels, []core.Parcel{parcel(2)})
	})
}

func TestAFailedCommitIsReportedAndRetriedButNeverAcknowledged(t *testing.T) {
	l := fresh(t)
	limit := func(size int) { check(t, l.db.Update(func(*bolt.Tx) error { l.db.MaxSize = size; return nil })) }
	store(t, l, newJob("j", "", 3000))
	limit(1 << 20)
	big := successes("j", slices.Collect(job.Span(1, 2100).All())...)
	for k := range big.Results {
		big.Results[k].Stdout = job.Output{Size: job.MaxInline, Inline: make([]byte, job.MaxInline)}
	}
	l.Apply([]core.Write{big}, 2)
	if err := l.Sync(t.Context()); err == nil || l.Failure() == nil || !l.Full() {
		t.Fatalf("on a full disk: Sync %v, Failure %v, Full %v", err, l.Failure(), l.Full())
	}
	equal(t, "the mark on a full disk", l.Persisted(), 1)
	l.Apply([]core.Write{successes("j", 3000)}, 3)

	limit(0)
	eventually(t, "the writes go through", func() bool { return l.Persisted() == 3 })
	tasks, _ := readAll(t, l, "j", Query{})
	equal(t, "results, in order", tasks, append(slices.Collect(job.Span(1, 2100).All()), 3000))
	if l.Failure() != nil || l.Full() {
		t.Fatalf("after recovery: Failure %v, Full %v", l.Failure(), l.Full())
	}
}

func TestFind(t *testing.T) {
	l := fresh(t)
	if _, err := l.Find("last", job.Owner); err == nil || !strings.Contains(err.Error(), "no jobs") {
		t.Fatalf("last of none: %v", err)
	}
	store(t, l, newJob("abcd", "fit", 1), newJob("abxy", "fit", 1), newJob("qrst", "abcd", 1), newJob("mnop", "q", 1))
	for ref, want := range map[string]job.ID{"abcd": "abcd", "fit": "abxy", "last": "mnop", "abc": "abcd", "q": "mnop", "qr": "qrst"} {
		id, err := l.Find(ref, job.Owner)
		check(t, err)
		equal(t, ref, id, want)
	}
	for ref, want := range map[string]string{"ab": "2 jobs", "fi": "no job", "": "no job"} {
		_, err := l.Find(ref, job.Owner)
		if _, ok := errors.AsType[*UnknownJobError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", ref, err, want)
		}
	}

	kept := newJob("kept", "fit", 1)
	kept.Manifest.Origin.ID = "another"
	store(t, l, kept)
	if id, err := l.Find("kept", job.Owner); err == nil {
		t.Errorf("found a copy: %s", id)
	}

	store(t, l, core.DropJob{Job: "mnop"}, successes("mnop", 1), core.PutState{Job: "mnop"})
	id, err := l.Find("last", job.Owner)
	check(t, err)
	equal(t, "last, after a removal and late writes", id, "qrst")
}

func TestOnlyAFinishedJobIsCollectedAndARetryUndoesIt(t *testing.T) {
	l := fresh(t)
	expect := func(when string, collected, finished bool) {
		s, err := l.Summary("j")
		check(t, err)
		equal(t, when, []bool{s.Collected(), !s.Finished.IsZero()}, []bool{collected, finished})
	}
	store(t, l, newJob("j", "", 2))
	l.MarkCollected("j", time.Now())
	expect("unfinished", false, false)
	store(t, l, core.PutState{Job: "j", State: core.State{Done: true}})
	l.MarkCollected("j", time.Now())
	expect("finished", true, true)
	store(t, l, core.PutState{Job: "j", State: core.State{Generation: 2}})
	expect("retried", false, false)
}

func TestACopyMayHearOfItsCollectionEarlyButNotForTheNextRetry(t *testing.T) {
	l, kept := fresh(t), newJob("j", "", 1)
	kept.Manifest.Origin.ID = "another"
	collected := func(writes ...core.Write) bool {
		store(t, l, writes...)
		s, err := l.Summary("j")
		check(t, err)
		return s.Collected()
	}
	state := func(generation uint32, done bool) core.Write {
		return core.PutState{Job: "j", State: core.State{Generation: generation, Done: done}}
	}
	equal(t, "before the end", collected(kept, state(1, false), core.PutCollected{Job: "j"}), false)
	equal(t, "at the end", collected(successes("j", 1), state(1, true)), true)
	equal(t, "at a retry's end", collected(state(2, true)), false)
}

func TestReadingByIndexWaitsAtAGapOnlyWhileItMayFill(t *testing.T) {
	l := fresh(t)
	store(t, l, newJob("j", "", 9), successes("j", 4, 1, 2, 7))
	tasks, next := readAll(t, l, "j", Query{ByIndex: true, Gapless: true})
	equal(t, "before the gap", tasks, []job.Index{1, 2})
	tasks, _ = readAll(t, l, "j", Query{ByIndex: true, After: 1, Through: 6})
	equal(t, "a range", tasks, []job.Index{2, 4})
	tasks, _ = readAll(t, l, "j", Query{ByIndex: true, Arrival: 2})
	equal(t, "the later arrivals", tasks, []job.Index{2, 7})

	store(t, l, successes("j", 3), core.PutState{Job: "j", State: core.State{Done: true, Cancelled: true}})
	tasks, _ = readAll(t, l, "j", next)
	equal(t, "once cancelled", tasks, []job.Index{3, 4, 7})
}

func TestADamagedFileIsExplainedAndLeftAlone(t *testing.T) {
	l := fresh(t)
	store(t, l, newJob("j", "", 2000), successes("j", slices.Collect(job.Span(1, 1999).All())...))
	var used int
	check(t, l.view(func(tx *bolt.Tx) error { used = int(tx.Size()); return nil }))
	check(t, l.Close())
	good, err := os.ReadFile(l.path)
	check(t, err)
	edited := func(edit func(*bolt.Tx) error) []byte {
		path := filepath.Join(t.TempDir(), "copy")
		check(t, os.WriteFile(path, good, 0o600))
		db, err := bolt.Open(path, 0o600, nil)
		check(t, err)
		check(t, errors.Join(db.Update(edit), db.Close()))
		data, err := os.ReadFile(path)
		check(t, err)
		return data
	}
	emptyBucket := func(name string, pageKind byte) []byte {
		return slices.Concat([]byte(name), make([]byte, 24), []byte{pageKind})
	}
	metas := 2 * os.Getpagesize()

	for name, c := range map[string]struct {
		content []byte
		advice  string
	}{
		"empty":            {nil, "move it aside"},
		"a few bytes":      {good[:100], "move it aside"},
		"only meta pages":  {good[:metas], "move it aside"},
		"half":             {good[:used/2], "move it aside"},
		"one byte short":   {good[:used-1], "move it aside"},
		"text":             {bytes.Repeat([]byte("hello\n"), 9000), "move it aside"},
		"zeroed pages":     {append(good[:metas:metas], make([]byte, len(good)-metas)...), "move it aside"},
		"scribbled pages":  {append(good[:metas:metas], bytes.Repeat([]byte{0xa5}, len(good)-metas)...), "move it aside"},
		"a flipped result": {bytes.ReplaceAll(good, []byte("output of 1234"), []byte("output of 1235")), "move it aside"},
		"a flipped count":  {bytes.ReplaceAll(good, []byte(`"total":2000`), []byte(`"total":2001`)), "move it aside"},
		"an inline branch": {bytes.ReplaceAll(good, emptyBucket("parcels", 2), emptyBucket("parcels", 1)), "move it aside"},
		"another database": {edited(func(tx *bolt.Tx) error { return tx.DeleteBucket(bucketNode) }), "not a Grove ledger"},
		"newer":            {edited(func(tx *bolt.Tx) error { return tx.Bucket(bucketNode).Put(keyFormat, []byte("2")) }), "format 2 and this Grove reads format 1"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "ledger.db")
			check(t, os.WriteFile(path, c.content, 0o600))
			l, err := Open(path, hclog.NewNullLogger())
			if err == nil {
				_, err = l.Memory()
				if err == nil {
					_, err = l.Read("j", Query{Arrival: 1200})
				}
				check(t, l.Close())
			}
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.advice) {
				t.Fatalf("got %v, want the path and %q", err, c.advice)
			}
			after, err := os.ReadFile(path)
			check(t, err)
			if !bytes.Equal(after, c.content) {
				t.Fatal("the file was changed")
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("key"), make([]byte, 17))
	f.Fuzz(func(t *testing.T, key, record []byte) {
		if _, err := decode(key, record, unmarshalEntry); err != nil && !errors.As(err, new(damage)) {
			t.Fatalf("not reported as damage: %v", err)
		}
		_, _ = unmarshalEntry(record)
	})
}

func TestASummaryNamesOnlySoManyNodes(t *testing.T) {
	var s Summary
	from := func(k int) *job.Result { return &job.Result{Node: fmt.Sprintf("n%05d", k), Cluster: "/s/c"} }
	for k := range maxShares + 5 {
		s.count(from(k), 1)
	}
	s.count(from(0), -1)
	s.count(from(maxShares), -1)
	equal(t, "names", len(s.Shares), maxShares)
	equal(t, "the rest", s.Shares[0], Share{Node: otherNodes, Tasks: 4})
}

func TestATinyJobOnASlowDiskTakesOneCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "ledger.db")
		l, commits := openAt(t, path), new(atomic.Int64)
		l.BeforeCommit = func() {
			commits.Add(1)
			time.Sleep(40 * time.Millisecond)
		}
		store(t, l, newJob("first", "", 1))
		for _, id := range []job.ID{"a", "b"} {
			l.Linger()
			l.Apply([]core.Write{newJob(id, "", 1)}, 1)
			time.AfterFunc(5*time.Millisecond, func() {
				l.Apply([]core.Write{successes(id, 1), core.PutState{Job: id, State: core.State{Done: true}}}, 1)
			})
			check(t, l.Sync(t.Context()))
			l.MarkCollected(id, time.Now())
			time.Sleep(collectedDelay / 2)
			s, err := l.Summary(id)
			check(t, err)
			equal(t, "collected", s.Collected(), true)
		}
		equal(t, "commits", commits.Load(), 3)
		time.Sleep(collectedDelay)
		equal(t, "both marks are on disk", l.Entry("a").Collected() && l.Entry("b").Collected(), true)
		check(t, l.Close())
	})
}

func TestAnOutlineHasWhatATimelineNeeds(t *testing.T) {
	l := fresh(t)
	outline := job.Result{Index: 2, Node: "b", Cluster: "site/lab", Outcome: job.Exited, Started: 1e15, Elapsed: time.Second}
	whole := outline
	whole.Worker, whole.Code, whole.Reason, whole.CPU, whole.Stdout = "w", 3, "why", 7, job.Output{Size: 2, Inline: []byte("hi")}
	bare := job.Result{Index: 1, Outcome: job.Lost}
	store(t, l, newJob("j", "", 2), core.PutResults{Job: "j", Results: []job.Result{whole, bare}})
	page, err := l.Read("j", Query{Form: Outlined})
	check(t, err)
	equal(t, "outlines", page.Results, []job.Result{outline, bare})
}
