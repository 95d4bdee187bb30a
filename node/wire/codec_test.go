package wire

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const seeds = 20

// everyMessage returns one message of each kind, with every field set.
func everyMessage(c *Codec, seed uint64) []overlay.Message {
	return []overlay.Message{
		filled[*overlay.Seek](c, seed),
		filled[*overlay.Sync](c, seed),
		filled[*overlay.News](c, seed),
		filled[*overlay.Ping](c, seed),
		filled[*overlay.Echo](c, seed),
		filled[*overlay.Refer](c, seed),
		filled[*overlay.Landmarks](c, seed),
		filled[*core.Lease](c, seed),
		filled[*core.Account](c, seed),
		filled[*core.Receipt](c, seed),
		filled[*core.Report](c, seed),
		filled[*core.Plan](c, seed),
		filled[*core.Ask](c, seed),
		filled[*core.Reply](c, seed),
		filled[*core.Invite](c, seed),
		filled[*core.Book](c, seed),
		filled[*core.Booked](c, seed),
		filled[*core.Copy](c, seed),
		filled[*core.Release](c, seed),
		filled[*core.Locate](c, seed),
		filled[*core.Located](c, seed),
		filled[*core.Roll](c, seed),
		filled[*core.RollCall](c, seed),
	}
}

func TestEveryKindOfMessageIsTested(t *testing.T) {
	tested := everyMessage(loner(t), 0)
	declaration := regexp.MustCompile(`(?m)^func \(\w* ?\*(\w+)\) Kind\(\) string`)
	found := 0
	for _, file := range slices.Concat(must(filepath.Glob("../core/*.go")), must(filepath.Glob("../../overlay/*.go"))) {
		for _, match := range declaration.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
			found++
			if !slices.ContainsFunc(tested, func(m overlay.Message) bool { return reflect.TypeOf(m).Elem().Name() == match[1] }) {
				t.Errorf("%s declares the message %s: give it a wire form, and add it to everyMessage", file, match[1])
			}
		}
	}
	if found != len(tested) {
		t.Errorf("found %d kinds of message, want %d", found, len(tested))
	}
}

// takeProofs clears the proofs that Encode makes, which must be there.
func takeProofs(t *testing.T, m overlay.Message) {
	take := func(proof *[]byte) {
		if len(*proof) == 0 {
			t.Errorf("a record in a %s has no proof", m.Kind())
		}
		*proof = nil
	}
	visit(reflect.ValueOf(m), func(pointer reflect.Value) {
		switch v := pointer.Interface().(type) {
		case *overlay.Member:
			take(&v.Proof)
		case *job.Batch:
			take(&v.Proof)
		}
	})
}

func TestEveryFieldSurvivesARelay(t *testing.T) {
	g := newGrid(t)
	for seed := range uint64(seeds) {
		untouched := everyMessage(g.member, seed)
		for k, sent := range everyMessage(g.member, seed) {
			data := must(g.member.Encode(sent))
			same(t, sent, untouched[k])

			relayed := must(g.volunteer.Encode(must(g.volunteer.Decode(data))))
			// A codec of its own, because takeProofs changes Members that it would cache.
			got := must(NewCodec(g.admin.identity).Decode(relayed))
			clear(relayed)
			takeProofs(t, got)
			same(t, got, sent)
		}
	}
}

func TestOptionalFieldsMayBeAbsent(t *testing.T) {
	c := loner(t)
	self := overlay.Contact{ID: c.identity.ID()}
	member := &overlay.Member{Contact: self, Name: "n", Role: overlay.RoleAdmin, Path: overlay.NamedPath("s", "c"), Speed: 1}
	lost := job.Result{Index: 1, Outcome: job.Lost}
	for _, sent := range []overlay.Message{
		&overlay.Sync{Group: overlay.Grid, From: member},
		&overlay.News{Group: overlay.Grid},
		&core.Lease{Job: "j", Lessor: self, Origin: self},
		&core.Account{Job: "j", From: self, Batches: []*job.Batch{{Job: "j", Author: self.ID, Results: []job.Result{lost}}}},
		&core.Receipt{Job: "j"},
		&core.Report{Group: overlay.Grid},
		&core.Plan{Group: overlay.Grid},
		&core.Reply{},
		&core.Roll{},
		&core.RollCall{},
	} {
		got := must(c.Decode(must(c.Encode(sent))))
		takeProofs(t, got)
		same(t, got, sent)
	}
}

func TestAnUnchangedMemberIsSignedAndVerifiedOnce(t *testing.T) {
	g := newGrid(t)
	m := filled[*overlay.Member](g.member, 0)
	w := writer{codec: g.member}
	first, second := w.signedMember(m), w.signedMember(filled[*overlay.Member](g.member, 0))
	if &first[0] != &second[0] {
		t.Error("it was signed twice")
	}
	r := reader{codec: g.admin}
	got := r.signedMember(first)
	if got != r.signedMember(slices.Clone(first)) || r.err != nil {
		t.Errorf("it was verified twice, or not at all: %v", r.err)
	}

	changed := *got
	changed.Version++
	same(t, r.signedMember(w.signedMember(&changed)).Version, m.Version+1)
}

func TestAMemberIsSignedAfreshInANewGrid(t *testing.T) {
	g, c := newGrid(t), loner(t)
	seek := filled[*overlay.Seek](c, 0)
	if _, err := g.admin.Decode(must(c.Encode(seek))); err == nil {
		t.Fatal("an outsider's record was accepted")
	}
	g.admit(t, c, overlay.RoleAdmin)
	must(g.admin.Decode(must(c.Encode(seek))))
}

func TestACodecIsShared(t *testing.T) {
	g := newGrid(t)
	messages := everyMessage(g.member, 0)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for _, m := range messages {
				if _, err := g.admin.Decode(must(g.member.Encode(m))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
}

// millionValues returns a lease of a job with a long list, and the size of its values.
func millionValues(t testing.TB, c *Codec) (lease *core.Lease, size int) {
	values := make([]string, 1_000_000)
	for i := range values {
		values[i] = strconv.Itoa(i)
		size += len(values[i])
	}
	lease = filled[*core.Lease](c, 0)
	lease.Manifest.Axes, lease.Tasks = []job.Axis{{List: values}}, job.Span(1, 1_000_000)
	if err := c.SignManifest(lease.Manifest); err != nil {
		t.Fatal(err)
	}
	return lease, size
}

func TestAMillionValuesCostOneByteEach(t *testing.T) {
	c := loner(t)
	lease, size := millionValues(t, c)
	data := must(c.Encode(lease))
	if extra := len(data) - size; extra > 1_002_000 {
		t.Errorf("the lease is %d bytes larger than its values", extra)
	}
	var got overlay.Message
	if n := testing.AllocsPerRun(1, func() { got = must(c.Decode(data)) }); n > 1000 {
		t.Errorf("decoding made %v allocations", n)
	}
	if !slices.Equal(got.(*core.Lease).Manifest.Axes[0].List, lease.Manifest.Axes[0].List) {
		t.Error("the values changed")
	}
}

func BenchmarkSignAndDecodeAMillionValues(b *testing.B) {
	c := loner(b)
	lease, _ := millionValues(b, c)
	for b.Loop() {
		if err := c.SignManifest(lease.Manifest); err != nil {
			b.Fatal(err)
		}
		must(c.Decode(must(c.Encode(lease))))
	}
}

func BenchmarkAccountOf64Results(b *testing.B) {
	g := newGrid(b)
	account := filled[*core.Account](g.member, 0)
	account.Batches = account.Batches[:1]
	account.Batches[0].Results = slices.Repeat(account.Batches[0].Results, 32)
	for b.Loop() {
		must(g.admin.Decode(must(g.member.Encode(account))))
	}
}
