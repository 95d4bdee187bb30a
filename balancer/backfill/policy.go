package backfill

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer/estimate"
)

// A Policy is an order, a reservation rule and the estimates that it is to be fed.
// The zero value keeps the caller's order, and reserves as Pool.Reserve does.
type Policy struct {
	Name string
	// Model names the predictor of package estimate whose output Estimates takes.
	Model string

	order order
	rule  rule
}

type order int

const (
	given         order = iota
	shortestFills       // as given, but the shortest are the first to fill gaps
	shortestFirst       // until the oldest has run out of patience
)

type rule int

const (
	guard rule = iota // see guarded
	trust             // see trusting
	block             // nothing passes a task that does not fit
)

// The names of the default policy, and of those that it is measured against.
const (
	Default      = "grove"
	EASY         = "easy"
	EASYPlusPlus = "easy++"
)

var policies = [...]Policy{
	{Default, estimate.Default, shortestFirst, guard},
	{"fcfs", "request", given, block},
	{EASY, "request", given, trust},
	{"easy-ibl", "ibl", given, trust},
	{EASYPlusPlus, "last2", shortestFills, trust},
}

// Names lists the policies, the default first.
func Names() []string {
	names := make([]string, len(policies))
	for i, p := range policies {
		names[i] = p.Name
	}
	return names
}

// Named returns a policy. An empty name means the default.
func Named(name string) (Policy, error) {
	for _, p := range policies {
		if p.Name == cmp.Or(name, Default) {
			return p, nil
		}
	}
	return Policy{}, fmt.Errorf("there is no backfilling policy %q: use one of %s", name, strings.Join(Names(), ", "))
}

// usualRequest stands in for a request that was not made, in the policies that need one.
const usualRequest = 12 * time.Hour

// Estimates asks the policy's Model for a job's Task.Expected and Task.Cautious. The
// default takes the model's word. To the others the request is the cautious estimate.
func (p Policy) Estimates(m estimate.Model, f estimate.Features) (expected, cautious time.Duration) {
	if p.rule == guard {
		e, _ := m.Predict(f)
		return time.Duration(e.Work), time.Duration(e.Upper)
	}
	if f.Request <= 0 {
		f.Request = usualRequest
	}
	e, _ := m.Predict(f)
	return min(time.Duration(e.Work), f.Request), f.Request
}
