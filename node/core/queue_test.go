package core

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

var testOrigin = overlay.Contact{ID: "origin"}

func newOrigin(slots int, mem Memory) *Node {
	path, choice := overlay.StartingPlace("site", "lab")
	return New(Config{
		Self: testOrigin, Name: "origin", Role: overlay.RoleMember, Path: path, Choice: choice,
		Slots: slots, Speed: 1, Dedicated: true, Confined: true, Traits: job.Traits{CPUs: slots}, Boot: 1,
	}, mem)
}

func submissions(count int, needs job.Needs) (events []Event) {
	for k := range count {
		events = append(events, Submit{Manifest: &job.Manifest{ID: job.ID(fmt.Sprint(needs.GPUs, "-", k)), Origin: testOrigin, Args: []string{"true"}, Needs: needs}})
	}
	return events
}

func TestAJobStartsFromBehindManyThatCannot(t *testing.T) {
	n := newOrigin(1, Memory{})
	n.Step(0, submissions(20*maxScan, job.Needs{GPUs: 1})...)
	if fx := n.Step(1, submissions(2, job.Needs{})...); len(fx.Starts) != 1 || fx.Starts[0].Job.ID != "0-0" {
		t.Fatalf("started %+v", fx.Starts)
	}
}

func TestAQueueFindsWhatAScanWould(t *testing.T) {
	property.Check(t, func(r *rapid.T) {
		var q queue
		var want []*holding
		for range rapid.IntRange(1, 40).Draw(r, "steps") {
			if k := rapid.IntRange(-2*len(want)-1, len(want)-1).Draw(r, "removed"); k >= 0 {
				q.remove(want[k])
				want = slices.Delete(want, k, k+1)
				continue
			}
			m := &job.Manifest{Priority: rapid.Int32Range(-1, 2).Draw(r, "priority"), Needs: job.Needs{GPUs: rapid.Uint32Range(0, 3).Draw(r, "GPUs")}}
			h := &holding{job: &jobState{manifest: m, ledger: new(coordinator)}, crowded: rapid.Bool().Draw(r, "ineligible")}
			q.push(h)
			want = append(want, h)
			slices.SortStableFunc(want, func(a, b *holding) int { return cmp.Compare(b.priority(), a.priority()) })
		}
		var got []*holding
		for h := q.first; h != nil; h = h.next {
			got = append(got, h)
		}
		gpus := rapid.Uint32Range(0, 3).Draw(r, "offered")
		eligible := func(h *holding) bool { return h.job.manifest.Needs.GPUs <= gpus && !h.crowded }
		found := q.firstEligible(choice{
			eligible: func(h *holding) bool {
				if h.job.manifest.Needs.GPUs > gpus {
					r.Fatal("it looked at a kind that cannot start")
				}
				return eligible(h)
			},
			depth: func(h *holding) int { return map[bool]int{true: math.MaxInt}[h.job.manifest.Needs.GPUs <= gpus] },
		})
		if !slices.Equal(got, want) || slices.Index(want, found) != slices.IndexFunc(want, eligible) {
			r.Fatalf("found number %d of %v, want number %d of %v", slices.Index(got, found), got, slices.IndexFunc(want, eligible), want)
		}
	})
}

// A keeper takes over if the next Copy comes later than the last one said.
func TestManyNewJobsDoNotDelayTheCopyThatWasPromised(t *testing.T) {
	keeper := overlay.Contact{ID: "keeper"}
	kept := &job.Manifest{ID: "kept", Origin: testOrigin, Args: []string{"true"}}
	n := newOrigin(0, Memory{Jobs: []*Stored{{Manifest: kept, State: State{Generation: 1, Keepers: []overlay.Contact{keeper}}}}})
	copyIn := func(fx *Effects) *Copy {
		for _, s := range fx.Sends {
			if m, ok := s.Message.(*Copy); ok {
				return m
			}
		}
		t.Fatalf("no Copy at %v", n.now)
		return nil
	}
	onDisk := Persisted{math.MaxUint32}
	first := copyIn(n.Step(0, onDisk))
	n.Step(0, Received{From: keeper.ID, Role: overlay.RoleMember, Message: &Copy{Job: kept.ID, From: keeper, Seq: first.Seq, Term: first.Term, Stocked: true}})
	n.Step(1, submissions(2000, job.Needs{})...)
	if second := copyIn(n.Step(first.Next, Woke{})); second.Next <= first.Next {
		t.Errorf("the beat went from %v to %v, want it stretched", first.Next, second.Next)
	}
}

// Peers drop every report whose share is negative.
func TestAKeeperThatTakesOverATaskItRunsCountsItOnce(t *testing.T) {
	n, gone := newOrigin(1, Memory{}), overlay.Contact{ID: "gone"}
	m, term := &job.Manifest{ID: "kept", Origin: gone, Args: []string{"true"}}, job.Term{Generation: 1, Epoch: 1, Coordinator: gone.ID}
	from := func(m overlay.Message) Event { return Received{From: gone.ID, Role: overlay.RoleMember, Message: m} }
	fx := n.Step(0, from(&Copy{Job: m.ID, From: gone, Leads: true, Manifest: m, Term: term, Next: heartbeat}))
	n.Step(0, Found{Ticket: fx.Lookups[0].Ticket}, from(&Lease{Job: m.ID, Manifest: m, Lessor: gone, Origin: gone, Term: term, Tasks: job.Span(1, 1)}))
	if n.Step(time.Minute, Woke{}); !n.Active(m.ID) || n.share != 1 {
		t.Errorf("it has taken over: %v; its share is %d, want 1", n.Active(m.ID), n.share)
	}
}
