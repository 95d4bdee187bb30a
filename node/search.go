package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	// Ended and Unfinished are the jobs that a question for the recent ones leaves out.
	Ended      []job.ID `json:"ended,omitempty"`
	Unfinished []job.ID `json:"unfinished,omitempty"`
}

// A question selects jobs: those that ref might name, or all if it is empty.
type question struct {
	ref    string
	others bool // other users' too
	recent bool // only the newest api.MaxRecent that have ended, and as many that have not
}

// paramRecent is a question's recent, on routeCopies.
const paramRecent = "recent"

func (n *node) copies(r *http.Request) (inventory, error) {
	query := r.URL.Query()
	return n.list(r.Context(), question{query.Get(api.ParamJob), query.Get(api.ParamAll) == "true", query.Get(paramRecent) == "true"})
}

// list returns the jobs in this node's ledger that the caller asks for, and may see.
func (n *node) list(ctx context.Context, q question) (inventory, error) {
	found := inventory{Name: n.info.Name}
	entries := []*ledger.Entry{n.ledger.Entry(job.ID(q.ref))}
	if entries[0] == nil {
		entries = n.ledger.Entries()
	}
	entries = slices.DeleteFunc(entries, func(e *ledger.Entry) bool {
		named := q.ref == job.Last || e.Name == q.ref || strings.HasPrefix(string(e.ID), q.ref)
		return !named || !n.maySee(ctx, e) || (!q.others && !n.owns(ctx, e))
	})
	slices.SortFunc(entries, func(a, b *ledger.Entry) int { return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.ID, b.ID)) })
	listed, leftOut := map[bool]int{}, map[bool]*[]job.ID{true: &found.Ended, false: &found.Unfinished}
	for _, e := range slices.Backward(entries) {
		if listed[e.Done]++; q.recent && listed[e.Done] > api.MaxRecent {
			*leftOut[e.Done] = append(*leftOut[e.Done], e.ID)
			continue
		}
		s, err := n.ledger.Summary(e.ID)
		if errors.As(err, new(*ledger.UnknownJobError)) { // it has just been removed
			continue
		} else if err != nil {
			return found, err
		}
		seen := sighting{At: n.self, Term: s.Term, Holders: append([]overlay.Contact{e.Origin}, e.Keepers...)}
		if seen.Status, err = n.statusOf(ctx, s); err != nil {
			return found, err
		}
		found.Copies = append(found.Copies, seen)
	}
	return found, nil
}

// ask returns another node's inventory.
func (n *node) ask(ctx context.Context, to overlay.Contact, q question) (none inventory, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	query := url.Values{api.ParamJob: {q.ref}, api.ParamAll: {strconv.FormatBool(q.others)}, paramRecent: {strconv.FormatBool(q.recent)}}
	response, err := n.call(ctx, to, routeCopies, query, nil)
	if err != nil {
		return none, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return none, fmt.Errorf("the node answered %s", response.Status)
	}
	var found inventory
	if err := json.NewDecoder(io.LimitReader(response.Body, maxInventory)).Decode(&found); err != nil {
		return none, err
	}
	n.directory.names.Add(to.ID, found.Name)
	for k := range found.Copies {
		found.Copies[k].At = to
	}
	return found, nil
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
	jobs map[job.ID][]sighting
	// ended has the jobs that some node left out, with whether any such node says that they have ended.
	ended  map[job.ID]bool
	silent bool // some node did not answer
}

// search asks this node and some others. For a whole ID it stops once it has a copy to go to.
func (n *node) search(ctx context.Context, nodes []overlay.Contact, q question) (findings, error) {
	found := findings{jobs: map[job.ID][]sighting{}, ended: map[job.ID]bool{}}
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
	removed := map[job.ID]bool{}
	for _, f := range farewells {
		removed[f.Job] = removed[f.Job] || f.Reason == core.Removed
	}
	add := func(from inventory) {
		for k, id := range slices.Concat(from.Ended, from.Unfinished) {
			if !removed[id] {
				found.ended[id] = found.ended[id] || k < len(from.Ended)
			}
		}
		for _, s := range from.Copies {
			id := s.Status.ID
			if removed[id] {
				continue
			}
			if found.jobs[id] = append(found.jobs[id], s); string(id) == q.ref && s.atOrigin() {
				stop()
			} else if string(id) == q.ref {
				time.AfterFunc(originGrace, stop)
			}
		}
	}
	add(here)
	for answer := range n.askAll(asking, nodes, q) {
		add(answer.inventory)
		found.silent = found.silent || answer.err != nil
	}
	for _, copies := range found.jobs {
		slices.SortFunc(copies, betterFirst)
	}
	return found, ctx.Err()
}

type reply struct {
	inventory
	err error
}

func (n *node) askAll(ctx context.Context, nodes []overlay.Contact, q question) <-chan reply {
	replies := make(chan reply)
	go func() {
		defer close(replies)
		var calls errgroup.Group
		calls.SetLimit(askedAtOnce)
		for _, to := range nodes {
			calls.Go(func() error {
				found, err := n.ask(ctx, to, q)
				replies <- reply{found, err}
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

// recent returns the newest jobs. If those are too many, the unfinished have the first claim.
func (f findings) recent() api.Recent {
	list, ended := f.statuses(), maps.Clone(f.ended)
	room := api.MaxRecent
	for k := range list {
		if ended[list[k].ID] = list[k].State.Ended(); !list[k].State.Ended() {
			room--
		}
	}
	recent := api.Recent{Jobs: []api.Status{}, Total: len(ended)}
	for _, over := range ended {
		if !over {
			recent.Unfinished++
		}
	}
	for _, s := range slices.Backward(list) {
		if s.State.Ended() {
			room--
		}
		if len(recent.Jobs) < api.MaxRecent && (room >= 0 || !s.State.Ended()) {
			recent.Jobs = append(recent.Jobs, s)
		}
	}
	return recent
}

func (n *node) jobs(r *http.Request) ([]api.Status, error) {
	found, err := n.searchUser(r.Context(), question{others: r.URL.Query().Get(api.ParamAll) == "true"})
	return found.statuses(), err
}

func (n *node) recentJobs(r *http.Request) (api.Recent, error) {
	found, err := n.searchUser(r.Context(), question{recent: true})
	if err != nil {
		return api.Recent{}, err
	}
	return found.recent(), nil
}

// searchUser asks the nodes that may have the caller's jobs.
func (n *node) searchUser(ctx context.Context, q question) (none findings, err error) {
	owner := accountOf(ctx) == job.Owner
	if q.others && !owner {
		return none, errNotOwner
	}
	if role := n.identity.Role(); q.others && role != overlay.RoleAdmin && n.System == nil {
		return none, api.Errorf(api.Refused, "only an admin can list other users' jobs, and this node is a %v: leave out --all, or ask on an admin's node", role)
	}
	var nodes []overlay.Contact
	if owner && (q.others || n.identity.User() != string(n.self.ID)) { // else no other node has this user
		if nodes, err = n.members(ctx); err != nil {
			return none, err
		}
	}
	return n.search(ctx, nodes, q)
}
