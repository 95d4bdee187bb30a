package core

import (
	"testing"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func TestAKeeperThatTakesOverRunsATaskWhoseInputsWereOnTheirWay(t *testing.T) {
	n, gone := newOrigin(1, Memory{}), overlay.Contact{ID: "gone"}
	m := &job.Manifest{ID: "kept", Origin: gone, Args: []string{"true"}, Inputs: job.Inputs{Parts: []job.Part{{Size: 1}}, Own: 1}}
	term := job.Term{Generation: 1, Epoch: 1, Coordinator: gone.ID}
	from := func(m overlay.Message) Event { return Received{From: gone.ID, Role: overlay.RoleMember, Message: m} }
	fx := n.Step(0, from(&Copy{Job: m.ID, From: gone, Leads: true, Manifest: m, Term: term, Next: heartbeat}))
	for fx = n.Step(0, Found{Ticket: fx.Lookups[0].Ticket}); len(fx.Fetches) > 0; {
		fx = n.Step(0, Fetched{Ticket: fx.Fetches[0].Ticket, OK: true})
	}
	inputs := n.Step(0, from(&Lease{Job: m.ID, Manifest: m, Lessor: gone, Origin: gone, Term: term, Tasks: job.Span(1, 1)})).Fetches[0]
	if n.Step(time.Minute, Woke{}); !n.Active(m.ID) {
		t.Fatal("it has not taken over")
	}
	if fx := n.Step(time.Minute, Fetched{Ticket: inputs.Ticket}); len(fx.Starts) != 1 {
		t.Errorf("it started %+v, and wrote %+v", fx.Starts, fx.Writes)
	}
}
