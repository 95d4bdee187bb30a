package node

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

const (
	// A node that leaves gives other nodes' tasks drainTime to finish, and their results as long again to be delivered.
	drainTime = 5 * time.Second
	// linkTime is how long one that has only just started has to find its grid.
	linkTime = 3 * time.Second
)

var errLeaving = errors.New("the node is leaving its grid")

func (n *node) leave(w http.ResponseWriter, r *http.Request) error {
	if !n.identity.InGrid() {
		return api.Errorf(api.Refused, "this node is in no grid, so there is none to leave: to stop it, run `grove down`")
	}
	ctx, force := r.Context(), r.URL.Query().Get(api.ParamForce) == "true"
	left := api.Left{Told: n.shutOut() != nil}
	if n.network != nil {
		company, err := n.windDown(ctx, force)
		if err != nil {
			return err
		}
		// From here on the grid may have heard, so there is no way back.
		told, cancel := context.WithTimeout(n.life, linkTime)
		defer cancel()
		left.Told = n.network.Tell(told, n.identity.Farewell()) > 0 || !company
	}
	n.fate.Store(&errLeaving)
	n.stop()
	_ = json.NewEncoder(w).Encode(left)
	_ = http.NewResponseController(w).Flush()
	<-n.released
	return nil
}

// windDown drains the node, unless it must refuse to leave. It reports whether the grid may have other nodes.
func (n *node) windDown(ctx context.Context, force bool) (company bool, err error) {
	admitted, err := n.identity.Admitted()
	if err != nil {
		return false, err
	}
	mem, err := n.stored(ctx)
	if err != nil {
		return false, err
	}
	company = len(admitted)+len(mem.Peers) > 0
	var others []core.NodeState
	err = within(ctx, linkTime, func() (bool, error) {
		states, err := n.survey(ctx)
		others = slices.DeleteFunc(states, func(s core.NodeState) bool { return s.Member.ID == n.self.ID })
		return !company || len(others) > 0, err
	})
	var last job.ID
	if err == nil {
		last = n.lastCopy(others)
	}
	admin := func(s core.NodeState) bool { return s.Member.Role == overlay.RoleAdmin }
	switch company = company || len(others) > 0; {
	case err != nil:
		return company, err
	case force:
	case company && n.identity.Role() == overlay.RoleAdmin && !slices.ContainsFunc(others, admin):
		return company, api.Errorf(api.Refused, "this node knows of no other admin, and without one nobody could ever invite or revoke: "+
			"make one with `grove role NODE admin`, or add --force")
	case n.unfinished(mem) != "":
		return company, api.Errorf(api.Refused, "job %s has not ended: wait for it or cancel it, or add --force to finish it on this machine alone", n.unfinished(mem))
	case last != "":
		return company, api.Errorf(api.Refused, "this node keeps job %s for another, and no other copy of it is up: "+
			"try again when its node is back or its results have been collected, or add --force to delete this copy", last)
	}
	return company, n.drainGuests(ctx, force)
}

// lastCopy returns an uncollected job that this node keeps, and none of the others that are up.
func (n *node) lastCopy(others []core.NodeState) job.ID {
	up := func(id overlay.ID) bool {
		return slices.ContainsFunc(others, func(s core.NodeState) bool { return s.Member.ID == id && !s.Down })
	}
	for _, s := range n.ledger.Entries() {
		if s.Copy && !s.Collected() && !slices.ContainsFunc(otherCopies(s, n.self.ID), up) {
			return s.ID
		}
	}
	return ""
}

// shed removes what a node that has left, and has stopped, holds of its grid: copies of jobs, cached
// inputs, and whom to dial. Nobody would ever remove them, and they would go along into the next grid.
func (n *node) shed() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*drainTime)
	defer cancel()
	mem, err := n.stored(ctx)
	if err != nil {
		return err
	}
	jobs := n.ledger.Entries()
	writes, own := []core.Write{core.PutPeers{}}, map[job.ID]bool{}
	for _, f := range mem.Farewells {
		writes = append(writes, core.DropFarewell{Farewell: f})
	}
	for _, s := range jobs {
		if own[s.ID] = !s.Copy; s.Copy {
			writes = append(writes, core.DropJob{Job: s.ID})
		}
	}
	n.ledger.Apply(writes, 0)
	if err := n.ledger.Sync(ctx); err != nil {
		return err
	}
	for _, s := range jobs {
		if s.Copy {
			n.content.Keep(keepName(s.ID)).Release()
		}
	}
	n.content.EmptyCache()
	stored, err := n.blobs.Jobs()
	for _, id := range stored {
		if !own[id] {
			err = errors.Join(err, n.blobs.RemoveJob(id))
		}
	}
	return err
}

func (n *node) drainGuests(ctx context.Context, force bool) (err error) {
	if err := n.setLeaving(true); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = n.setLeaving(false)
		}
	}()
	err = within(ctx, drainTime, func() (idle bool, err error) {
		err = n.do(ctx, func() { idle = !n.core.Busy() })
		return idle, err
	})
	if err != nil {
		return err
	}
	var owed []core.Parcel
	err = within(ctx, drainTime, func() (bool, error) {
		mem, err := n.stored(ctx)
		owed = mem.Parcels
		return len(owed) == 0 || force, err
	})
	if err == nil && len(owed) > 0 && !force {
		return api.Errorf(api.Refused, "this node has results of job %s that it could not deliver yet: try again when the job's node is back, or add --force to have those tasks run again", owed[0].Batch.Job)
	}
	return err
}

// stored returns what the node would resume from, after every write so far.
func (n *node) stored(ctx context.Context) (core.Memory, error) {
	if err := n.ledger.Sync(ctx); err != nil {
		return core.Memory{}, err
	}
	return n.ledger.Memory()
}

// within waits until something holds, or else for as long as limit.
func within(ctx context.Context, limit time.Duration, holds func() (bool, error)) error {
	for began := time.Now(); ; {
		if ok, err := holds(); ok || err != nil || time.Since(began) > limit {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(limit / 50):
		}
	}
}

// dropStrays discards the results that an earlier key of this home had yet to deliver, which nobody would accept now.
func (n *node) dropStrays(parcels []core.Parcel) []core.Parcel {
	return slices.DeleteFunc(parcels, func(p core.Parcel) bool {
		stray := p.Batch.Author != n.self.ID
		if stray {
			n.ledger.Apply([]core.Write{core.DropParcel{Parcel: p}}, 0)
		}
		return stray
	})
}
