package node

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/usage"
	"github.com/grovegrid/grove/overlay"
)

const (
	// routeGiven answers another node with the usage.Totals that it may see.
	routeGiven api.Route = "GET /given"
	// saveUsageEvery is the most counting that a crash loses.
	saveUsageEvery = 15 * time.Second
	maxGiven       = 2 << 20
	// maxAmount is more than any node can give, and keeps sums of other nodes' words finite.
	maxAmount = 1e14
)

func (n *node) loadUsage() error {
	n.usageFile.Path = filepath.Join(n.Home.Dir, "usage.json")
	totals, warning, err := n.usageFile.Load(time.Now().Truncate(time.Second))
	if err != nil {
		return fmt.Errorf("cannot read the count of usage: %w; move that file aside to count afresh", err)
	}
	if warning != nil {
		n.Log.Warn("the count of usage cannot be read, and starts again", "error", warning)
	}
	n.meter = usage.NewMeter(totals)
	return nil
}

func (n *node) saveUsage(totals usage.Totals) {
	if err := n.usageFile.Save(totals); err != nil {
		n.Log.Warn("cannot save the count of usage", "file", n.usageFile.Path, "error", err)
	}
}

func (n *node) keepUsage() {
	for n.pause(cmp.Or(n.saveEvery, saveUsageEvery)) {
		if totals, err := n.totals(n.life); err == nil {
			n.saveUsage(totals)
		}
	}
}

func (n *node) totals(ctx context.Context) (totals usage.Totals, err error) {
	err = n.do(ctx, func() { totals = n.meter.Totals(time.Since(n.epoch)) })
	return totals, err
}

// given shows an admin and the node's own user everything, and anyone else what they have had.
func (n *node) given(r *http.Request) (usage.Totals, error) {
	totals, err := n.totals(r.Context())
	if caller := n.callerOf(r.Context()); caller.Role != overlay.RoleAdmin && caller.User != n.identity.User() {
		maps.DeleteFunc(totals.Submitters, func(user string, _ api.Amount) bool { return user != caller.User })
	}
	return totals, err
}

func (n *node) askGiven(ctx context.Context, to overlay.Contact) (totals usage.Totals, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	response, err := n.call(ctx, to, routeGiven, nil, nil)
	if err != nil {
		return totals, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return totals, fmt.Errorf("the node answered %s", response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxGiven)).Decode(&totals); err != nil {
		return totals, err
	}
	for _, a := range totals.Submitters {
		figures := []float64{float64(a.Succeeded), float64(a.Failed), a.SlotSeconds, a.CPUSeconds, a.GPUSeconds}
		if slices.Min(figures) < 0 || slices.Max(figures) > maxAmount {
			return totals, fmt.Errorf("the node gave an impossible count: %+v", a)
		}
	}
	return totals, nil
}

// usage asks every node that is up for its count. A volunteer has nothing on the others, so it asks none.
func (n *node) usage(r *http.Request) (api.Usage, error) {
	ctx, report := r.Context(), api.Usage{Missing: []string{}}
	states, err := n.survey(ctx)
	if err != nil {
		return report, err
	}
	own, err := n.given(r)
	if err != nil {
		return report, err
	}
	names := map[string]string{}
	for _, s := range states {
		names[string(s.Member.ID)] = s.Member.Name
	}
	if r.URL.Query().Get(api.ParamHere) == "true" || n.identity.Role() < overlay.RoleMember {
		states = nil
	}
	answers := make([]*usage.Totals, len(states))
	var calls errgroup.Group
	calls.SetLimit(askedAtOnce)
	for k, s := range states {
		if s.Down || s.Member.ID == n.self.ID {
			continue
		}
		calls.Go(func() error {
			if totals, err := n.askGiven(ctx, s.Member.Contact); err == nil {
				answers[k] = &totals
			} else {
				n.Log.Debug("no count of usage", "node", s.Member.Name, "error", err)
			}
			return nil
		})
	}
	_ = calls.Wait()

	sums := map[string]api.Amount{}
	add := func(id overlay.ID, name string, totals usage.Totals) {
		row := api.NodeUsage{ID: id, Name: name, Self: id == n.self.ID, Since: totals.Since, Submitters: submitterRows(totals.Submitters, names)}
		for _, s := range row.Submitters {
			sum := sums[s.User]
			sum.Add(s.Amount)
			sums[s.User] = sum
			row.Add(s.Amount)
		}
		report.Nodes = append(report.Nodes, row)
	}
	add(n.self.ID, n.info.Name, own)
	for k, s := range states {
		if answers[k] != nil {
			add(s.Member.ID, s.Member.Name, *answers[k])
		} else if s.Member.ID != n.self.ID {
			report.Missing = append(report.Missing, s.Member.Name)
		}
	}
	slices.SortStableFunc(report.Nodes, func(a, b api.NodeUsage) int { return cmp.Compare(b.SlotSeconds, a.SlotSeconds) })
	report.Submitters = submitterRows(sums, names)
	return report, ctx.Err()
}

func submitterRows(amounts map[string]api.Amount, names map[string]string) []api.SubmitterUsage {
	rows := make([]api.SubmitterUsage, 0, len(amounts))
	for user, amount := range amounts {
		rows = append(rows, api.SubmitterUsage{User: user, Name: cmp.Or(names[user], user), Amount: amount})
	}
	slices.SortFunc(rows, func(a, b api.SubmitterUsage) int {
		return cmp.Or(cmp.Compare(b.SlotSeconds, a.SlotSeconds), cmp.Compare(a.User, b.User))
	})
	return rows
}
