package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

const (
	askedAtOnce = 64
	// askTimeout allows for a dial through relays.
	askTimeout = 7 * time.Second
	// originGrace is how long a job's origin has to answer once a keeper has.
	originGrace = time.Second
	// rejoinTime is how long a node that has just started may take to find its grid.
	rejoinTime   = 3 * time.Second
	maxInventory = 64 << 20
)

// A sighting is one node's copy of a job.
type sighting struct {
	At     overlay.Contact `json:"-"`
	Status api.Status      `json:"status"`
	Term   job.Term        `json:"term"`
	// Holders are the job's origin and its keepers.
	Holders []overlay.Contact `json:"holders"`
}

func (s sighting) atOrigin() bool { return s.At.ID == s.Status.Origin.ID }

func (s sighting) leads() bool { return s.At.ID == s.Term.Coordinator }

// betterFirst orders the copies of one job: the origin's, then by how recent they are.
func betterFirst(a, b sighting) int {
	rank := func(s sighting) []int {
		flag := map[bool]int{true: 1}
		return []int{flag[s.atOrigin()], int(s.Term.Generation), int(s.Term.Epoch), flag[s.leads()], s.Status.Succeeded + s.Status.Failed}
	}
	return cmp.Or(slices.Compare(rank(b), rank(a)), cmp.Compare(a.At.ID, b.At.ID))
}

// inventory answers routeCopies.
type inventory struct {
	Name   string     `json:"name"` // the node's
	Copies []sighting `json:"copies"`
}

// A question selects jobs: those that ref might name, or all if it is empty.
type question struct {
	ref    string
	others bool // other users' too
}

func (n *node) copies(r *http.Request) (inventory, error) {
	query := r.URL.Query()
	return n.list(r.Context(), question{query.Get(api.ParamJob), query.Get(api.ParamAll) == "true"})
}

// list returns the jobs in this node's ledger that the caller asks for, and may see.
func (n *node) list(ctx context.Context, q question) (inventory, error) {
	found := inventory{Name: n.info.Name}
	one, err := n.ledger.Summary(job.ID(q.ref))
	summaries := []*ledger.Summary{one}
	if err != nil {
		summaries, err = n.ledger.Summaries()
	}
	for _, s := range summaries {
		named := q.ref == job.Last || s.Name == q.ref || strings.HasPrefix(string(s.ID), q.ref)
		if err == nil && named && n.maySee(ctx, s) && (q.others || n.owns(ctx, s)) {
			seen := sighting{At: n.self, Term: s.Term, Holders: append([]overlay.Contact{s.Origin}, s.Keepers...)}
			seen.Status, err = n.statusOf(ctx, s)
			found.Copies = append(found.Copies, seen)
		}
	}
	return found, err
}

// ask returns another node's inventory.
func (n *node) ask(ctx context.Context, to overlay.Contact, q question) ([]sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	response, err := n.call(ctx, to, routeCopies, url.Values{api.ParamJob: {q.ref}, api.ParamAll: {strconv.FormatBool(q.others)}}, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the node answered %s", response.Status)
	}
	var found inventory
	if err := json.NewDecoder(io.LimitReader(response.Body, maxInventory)).Decode(&found); err != nil {
		return nil, err
	}
	n.directory.names.Add(to.ID, found.Name)
	for k := range found.Copies {
		found.Copies[k].At = to
	}
	return found.Copies, nil
}

// members returns the nodes that may have copies.
func (n *node) members(ctx context.Context) (list []overlay.Contact, err error) {
	for n.network != nil {
		states, err := n.survey(ctx)
		if err != nil {
			return nil, err
		}
		for _, s := range states {
			if n.directory.names.Add(s.Member.ID, s.Member.Name); !s.Down && s.Member.Role >= overlay.RoleMember && s.Member.ID != n.self.ID {
				list = append(list, s.Member.Contact)
			}
		}
		if len(list) > 0 || !n.rejoining || time.Since(n.epoch) > rejoinTime || !n.pause(rejoinTime/30) {
			break
		}
	}
	return list, nil
}

// findings are the copies of each job, best first.
type findings struct {
	jobs   map[job.ID][]sighting
	silent bool // some node did not answer
}

// search asks this node and some others. For a whole ID it stops once it has a copy to go to.
func (n *node) search(ctx context.Context, nodes []overlay.Contact, q question) (findings, error) {
	found := findings{jobs: map[job.ID][]sighting{}}
	farewells, err := n.ledger.Farewells()
	if err != nil {
		return found, err
	}
	here, err := n.list(ctx, q)
	if err != nil {
		return found, err
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	add := func(copies []sighting) {
		for _, s := range copies {
			id := s.Status.ID
			if slices.ContainsFunc(farewells, func(f core.Farewell) bool { return f.Job == id && f.Reason == core.Removed }) {
				continue
			}
			if found.jobs[id] = append(found.jobs[id], s); string(id) == q.ref && s.atOrigin() {
				stop()
			} else if string(id) == q.ref {
				time.AfterFunc(originGrace, stop)
			}
		}
	}
	add(here.Copies)
	for answer := range n.askAll(asking, nodes, q) {
		add(answer.copies)
		found.silent = found.silent || answer.err != nil
	}
	for _, copies := range found.jobs {
		slices.SortFunc(copies, betterFirst)
	}
	return found, ctx.Err()
}

type reply struct {
	copies []sighting
	err    error
}

func (n *node) askAll(ctx context.Context, nodes []overlay.Contact, q question) <-chan reply {
	replies := make(chan reply)
	go func() {
		defer close(replies)
		var calls errgroup.Group
		calls.SetLimit(askedAtOnce)
		for _, to := range nodes {
			calls.Go(func() error {
				copies, err := n.ask(ctx, to, q)
				replies <- reply{copies, err}
				return nil
			})
		}
		_ = calls.Wait()
	}()
	return replies
}

// statuses returns each job as its best copy has it, oldest first.
func (f findings) statuses() []api.Status {
	list := make([]api.Status, 0, len(f.jobs))
	for copies := range maps.Values(f.jobs) {
		list = append(list, copies[0].Status)
	}
	slices.SortFunc(list, func(a, b api.Status) int { return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.ID, b.ID)) })
	return list
}

// resolve returns the job that ref names. A user's own jobs come before others' of the same name.
func (f findings) resolve(ref, user string) (job.ID, error) {
	if f.jobs[job.ID(ref)] != nil {
		return job.ID(ref), nil
	}
	list := f.statuses()
	return ledger.Resolve(ref, func(yield func(job.ID, string) bool) {
		for _, own := range []bool{true, false} {
			for _, s := range slices.Backward(list) {
				if (s.User == user && s.Caller == job.Owner) == own && !yield(s.ID, s.Name) {
					return
				}
			}
		}
	})
}

func (n *node) jobs(r *http.Request) ([]api.Status, error) {
	q := question{others: r.URL.Query().Get(api.ParamAll) == "true"}
	owner := accountOf(r.Context()) == job.Owner
	if q.others && !owner {
		return nil, errNotOwner
	}
	if role := n.identity.Role(); q.others && role != overlay.RoleAdmin && n.System == nil {
		return nil, api.Errorf(api.Refused, "only an admin can list other users' jobs, and this node is a %v: leave out --all, or ask on an admin's node", role)
	}
	var nodes []overlay.Contact
	var err error
	if owner && (q.others || n.identity.User() != string(n.self.ID)) { // else no other node has this user
		if nodes, err = n.members(r.Context()); err != nil {
			return nil, err
		}
	}
	found, err := n.search(r.Context(), nodes, q)
	return found.statuses(), err
}
