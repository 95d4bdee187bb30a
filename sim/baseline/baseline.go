// Package baseline holds the policies that Grove's own is measured against, one
// to a file. Each is a core.Policy on the shipped core, so all share its tree,
// leases, inputs and recovery. docs/policies.md describes them and their tuning.
//
// It may import sim and everything below it.
package baseline

import (
	"fmt"
	"strings"

	"github.com/grovegrid/grove/sim"
)

func all() []sim.Policy {
	return []sim.Policy{
		sim.Grove,
		{Name: "none", New: newNone},
		{Name: "random", New: newRandom},
		{Name: "yagoubi", New: newYagoubi(shortestFirst)},
		{Name: "yagoubi-longest", New: newYagoubi(longestFirst)},
		{Name: "yagoubi-oldest", New: newYagoubi(oldestFirst)},
		{Name: "yagoubi-newest", New: newYagoubi(newestFirst)},
		{Name: "yagoubi-random", New: newYagoubi(anyFirst)},
		{Name: "yang", New: newYang},
		{Name: "diffusion", New: newDiffusion},
		{Name: "steal", New: newSteal},
		{Name: "central", New: newCentral},
		{Name: "ideal", New: newIdeal, Instant: true},
	}
}

// Names lists the policies, Grove's own first.
func Names() []string {
	var names []string
	for _, p := range all() {
		names = append(names, p.Name)
	}
	return names
}

// Named returns the policy with that name.
func Named(name string) (sim.Policy, error) {
	for _, p := range all() {
		if p.Name == name {
			return p, nil
		}
	}
	return sim.Policy{}, fmt.Errorf("unknown policy %q: use one of %s", name, strings.Join(Names(), ", "))
}
