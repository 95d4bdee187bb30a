package core

import (
	"fmt"
	"slices"
	"testing"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func TestALeasePastTheLimitOnJobsIsHandedBack(t *testing.T) {
	path, choice := overlay.StartingPlace("site", "lab")
	n := New(Config{
		Self: overlay.Contact{ID: "worker"}, Name: "worker", Role: overlay.RoleMember, Path: path, Choice: choice,
		Slots: 1, Speed: 1, Dedicated: true, Confined: true, Traits: job.Traits{CPUs: 1}, Boot: 1,
	}, Memory{})
	origin := overlay.Contact{ID: "origin"}
	var leases []Event
	for k := range maxQueuedJobs + 1 {
		m := &job.Manifest{ID: job.ID(fmt.Sprint(k)), Origin: origin, Args: []string{"true"}}
		lease := &Lease{Job: m.ID, Manifest: m, Lessor: origin, Origin: origin, Tasks: job.Span(1, 1)}
		leases = append(leases, Received{From: origin.ID, Role: overlay.RoleMember, Message: lease})
	}
	var returned []job.ID
	for _, send := range n.Step(0, leases...).Sends {
		if a, ok := send.Message.(*Account); ok && !a.Returned.Empty() {
			returned = append(returned, a.Job)
		}
	}
	if last := job.ID(fmt.Sprint(maxQueuedJobs)); !slices.Equal(returned, []job.ID{last}) || n.Manifest(last) != nil {
		t.Errorf("%d jobs were handed back, and the last is kept as %v", len(returned), n.Manifest(last))
	}
}
