package node

import (
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

func TestTrafficAddsUpBurstsAndKeepsTheLatest(t *testing.T) {
	log, now := newTraffic(), time.Now()
	fx := &core.Effects{
		Migrations: []core.Migration{{Job: "j", From: "a", To: "b", Tasks: 2}, {Job: "j", From: "a", To: "c", Tasks: 1}},
		Trips:      []core.Trip{{Peer: "b", Forecast: time.Second, Measured: 2 * time.Second}},
	}
	const seconds, perSecond = 150, 8
	for k := range time.Duration(seconds * perSecond) {
		log.note(now.Add(k*time.Second/perSecond), nil, fx)
	}
	equal(t, "migrations", len(log.migrations), keptMigrations)
	equal(t, "the last to b", log.migrations[keptMigrations-2],
		api.Migration{Serial: 2*seconds - 1, At: now.Add((seconds - 1) * time.Second), Job: "j", From: "a", To: "b", Tasks: 2 * perSecond})
	trips := log.link("b").Trips
	equal(t, "trips", len(trips), keptTrips)
	equal(t, "the last trip", trips[keptTrips-1], api.Trip{At: now.Add(seconds*time.Second - tripWindow), ForecastSeconds: 1, MeasuredSeconds: 2})
}

func TestBothEndsSeeAMigrationAndATimelineFollowsARetry(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	b := up(t, newHome(t), a.invited(api.Terms{Role: overlay.RoleAdmin, Uses: 1, Expires: time.Hour}, settings("b", 2)))
	if a.sees(2); !b.info.Confined {
		t.Skip("this system cannot confine tasks")
	}
	id := a.script(6, `test "$1" != 4`)
	for round := range 2 {
		a.follow(id, api.ByArrival, api.Cursor{})
		for _, p := range []*peer{a, b} { // b passes the request on
			line, err := p.Timeline(p.ctx, id)
			check(t, err)
			equal(t, "lanes, spans and unread results", []int{len(line.Lanes), len(line.Spans), line.Unread}, []int{1, 6, 0})
			equal(t, "the lane", line.Lanes[0].Node, "b")
			equal(t, "failed tasks", line.Failed, []job.Index{4})
		}
		if round == 0 {
			_, err := a.Retry(a.ctx, id)
			check(t, err)
		}
	}
	for _, p := range []*peer{a, b} {
		moves, err := p.Migrations(p.ctx)
		check(t, err)
		tasks := 0
		for _, m := range moves {
			equal(t, "the way", []overlay.ID{m.From, m.To}, []overlay.ID{a.info.ID, b.info.ID})
			tasks += m.Tasks
		}
		if tasks < 7 {
			t.Errorf("%s saw %d tasks move, of 6 and a retry", p.info.Name, tasks)
		}
	}
	delays, err := a.Delays(a.ctx)
	check(t, err)
	if len(delays) != 1 || delays[0].Peer != b.info.ID || delays[0].ForecastSeconds <= 0 || delays[0].HandshakeSeconds <= 0 ||
		!slices.ContainsFunc(delays[0].Trips, func(trip api.Trip) bool { return trip.ForecastSeconds > 0 && trip.MeasuredSeconds > 0 }) {
		t.Errorf("the delays are %+v", delays)
	}
}
