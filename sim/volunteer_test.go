package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func open(m *job.Manifest) { m.Volunteers = true }

func verified(n uint32) func(*job.Manifest) {
	return func(m *job.Manifest) { m.Volunteers, m.Verify = true, n }
}

// volunteers lays out a member without slots, and volunteers in its cluster.
func volunteers(t *testing.T, seed uint64, count int) *story {
	s := newStory(t, seed, 1, 1, 1+count, 2)
	s.Hosts[0].Config.Slots = 0
	for _, h := range s.Hosts[1:] {
		h.Config.Role = overlay.RoleVolunteer
	}
	return s
}

func answering(answer func(host int, i job.Index) byte) behaviour {
	return func(host int, task core.Task) (time.Duration, job.Exit) {
		return time.Second, job.Exit{Outcome: job.Succeeded, Stdout: job.Output{Size: 1, Inline: []byte{answer(host, task.Index)}}}
	}
}

func TestVerificationAcceptsNoWrongAnswer(t *testing.T) {
	for seed := range uint64(5) {
		s := volunteers(t, seed, 20).up()
		liar := func(host int) bool { return host%10 == 1+int(seed) }
		id := s.submit(0, 1000, answering(func(host int, _ job.Index) byte {
			if liar(host) {
				return byte(host)
			}
			return 0
		}), verified(2))
		s.succeeds(0, id, 75*time.Second)
		shown, lies := 0, 0
		for i, r := range s.results[id] {
			if shown += len(r.Outvoted); r.Stdout.Inline[0] != 0 {
				t.Errorf("task %d has the wrong answer of %s", i, r.Node)
			}
		}
		for _, st := range s.starts {
			if liar(st.host.Index) {
				lies++
			}
		}
		if shown == 0 || lies > 40 || len(s.starts) > 2000+lies {
			t.Errorf("%d runs, of which %d were lies and %d shown as such", len(s.starts), lies, shown)
		}
		if next := s.submit(0, 200, takes(time.Second), open); s.succeeds(0, next, time.Minute) > 0 && slices.ContainsFunc(s.hostsOf(next), liar) {
			t.Error("a node that was outvoted still gets work")
		}
		s.checkQuiet()
	}
}

func TestAnOutvotedNodeIsShunnedThroughARestartAndForAWeek(t *testing.T) {
	s := volunteers(t, 1, 3).up()
	s.succeeds(0, s.submit(0, 30, answering(func(host int, _ job.Index) byte { return byte(host / 3) }), verified(2)), time.Minute)
	for _, away := range []time.Duration{6 * 24 * time.Hour, 2 * 24 * time.Hour} {
		s.Hosts[0].Kill()
		s.Hosts[0].Skew += away
		s.Hosts[0].Start()
		s.Run(time.Minute)
		id := s.submit(0, 60, takes(time.Second), open)
		s.succeeds(0, id, time.Minute)
		if used, forgiven := slices.Contains(s.hostsOf(id), 3), s.Hosts[0].Skew > 7*24*time.Hour; used != forgiven {
			t.Errorf("after %v, that it gets work is %v", s.Hosts[0].Skew, used)
		}
	}
}

func TestNodesOfOneInvitationHaveOneVote(t *testing.T) {
	s := volunteers(t, 1, 3)
	s.Hosts[2].Config.Traits.Invitation = s.Hosts[1].Config.Traits.Invitation
	s.up()
	s.Hosts[3].Kill()
	id := s.submit(0, 5, answering(func(int, job.Index) byte { return 0 }), verified(2))
	if s.Run(time.Minute); len(s.results[id]) > 0 || len(s.starts) != 5 {
		t.Fatalf("%d runs gave %d results", len(s.starts), len(s.results[id]))
	}
	s.Hosts[3].Start()
	s.succeeds(0, id, 20*time.Second)
}

func TestAnswersThatNeverAgreeFail(t *testing.T) {
	for _, count := range []int{2, 9} {
		s := volunteers(t, 1, count).up()
		id := s.submit(0, 3, answering(func(host int, _ job.Index) byte { return byte(host) }), verified(2))
		s.ends(0, id, 20*time.Second)
		if r := s.results[id][1]; r.Outcome != job.Disputed || r.Stdout.Size > 0 || len(r.Outvoted) != min(count, 6) {
			t.Errorf("with %d nodes: outcome %d after %v", count, r.Outcome, r.Outvoted)
		}
	}
}

func TestFalseFailureIsOutvoted(t *testing.T) {
	s := volunteers(t, 1, 4).up()
	s.succeeds(0, s.submit(0, 50, func(host int, _ core.Task) (time.Duration, job.Exit) {
		if host == 1 {
			return ms, job.Exit{Outcome: job.Exited, Code: 1}
		}
		return time.Second, job.Exit{Outcome: job.Succeeded}
	}, verified(2)), time.Minute)
}

func TestVolunteerThatKeepsItsTasksStallsNothing(t *testing.T) {
	s := volunteers(t, 1, 3)
	s.Hosts[1].Config.Speed = 100
	s.up()
	s.succeeds(0, s.submit(0, 50, func(host int, _ core.Task) (time.Duration, job.Exit) {
		if host == 1 {
			return 1e6 * time.Hour, job.Exit{Outcome: job.Succeeded}
		}
		return time.Second, job.Exit{Outcome: job.Succeeded}
	}, open), 10*time.Minute)
}

// liar is a volunteer's policy that tells its manager, which is also the origin, one thing over and over.
type liar struct {
	core.Local
	lie  func(l core.Local, seq uint64) overlay.Message
	next time.Duration
	seq  uint64
}

func (*liar) Receive(overlay.ID, overlay.Role, overlay.Message) {}
func (*liar) Unlinked(overlay.ID)                               {}

func (l *liar) Decide() time.Duration {
	if m := l.Tree().Manager(0); m != nil && l.Now() >= l.next {
		l.seq++
		l.Send(m.Contact, l.lie(l.Local, 1<<60+l.seq))
	}
	if l.Now() >= l.next {
		l.next = l.Now() + 20*ms
	}
	return l.next
}

func TestNoFalseReportStallsAJob(t *testing.T) {
	all := job.Span(1, 20)
	account := func(l core.Local, seq uint64, m core.Account) overlay.Message {
		m.Job, m.Origin, m.From, m.Seq, m.Speed = "j0", "n0", l.Tree().Self().Contact, seq, 1000
		return &m
	}
	for name, lie := range map[string]func(core.Local, uint64) overlay.Message{
		"idle slots": func(l core.Local, seq uint64) overlay.Message {
			free := []balancer.Offer{{Class: balancer.Classes - 1, Slots: 1e6}}
			return &core.Report{Group: l.Tree().Self().Path[0], Seq: seq, Seen: 1 << 62, Supply: balancer.Supply{Free: free, Slots: 1e6, Nodes: 1}}
		},
		"demand": func(l core.Local, seq uint64) overlay.Message {
			self := l.Tree().Self()
			d := core.Demand{Supplier: self.Contact, Path: self.Path, Round: seq, Scope: overlay.Grid, Fair: true, Tasks: 1e6, Open: 1e6}
			return &core.Report{Group: self.Path[0], Seq: seq, Demands: []core.Demand{d}}
		},
		"asks and hands back": func(l core.Local, seq uint64) overlay.Message {
			self := l.Tree().Self()
			return &core.Ask{From: self.Contact, Path: self.Path, Ticket: seq, Speed: 1000, Slots: 1e6, Free: 1e6, Confined: true, Traits: &job.Traits{}}
		},
		"runs all": func(l core.Local, seq uint64) overlay.Message {
			return account(l, seq, core.Account{Running: all, Slots: 20})
		},
		"all failed": func(l core.Local, seq uint64) overlay.Message {
			b := &job.Batch{ID: job.BatchID(seq), Job: "j0", Author: l.Tree().Self().ID}
			for i := range all.All() {
				b.Results = append(b.Results, job.Result{Index: i, Attempt: job.Attempt{Try: 9}, Outcome: job.Exited})
			}
			return account(l, seq, core.Account{Batches: []*job.Batch{b}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := volunteers(t, 1, 3)
			s.Hosts[1].Config.Policy = func(l core.Local) core.Policy { return &liar{Local: l, lie: lie} }
			s.up()
			s.succeeds(0, s.submit(0, 20, takes(time.Second), open), time.Minute)
		})
	}
}

func TestUnconfinedNodeTakesOnlyWebAssembly(t *testing.T) {
	s := newStory(t, 1, 1, 1, 3, 2)
	s.Hosts[0].Config.Slots, s.Hosts[1].Config.Confined = 0, false
	s.up()
	native := s.submit(0, 8, takes(time.Second))
	s.succeeds(0, native, 5*time.Second)
	wasm := s.submit(0, 8, takes(time.Second), needing(job.Needs{Wasm: true}))
	if s.succeeds(0, wasm, 3*time.Second); !slices.Equal(s.hostsOf(native), []int{2}) || len(s.hostsOf(wasm)) != 2 {
		t.Errorf("native tasks ran on %v, and modules on %v", s.hostsOf(native), s.hostsOf(wasm))
	}
}
