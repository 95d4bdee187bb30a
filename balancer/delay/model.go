package delay

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A Model predicts a link's next round trip from those before it.
type Model interface {
	Observe(rtt time.Duration)
	Predict() time.Duration
}

// Default names the model that a node uses, the Forecaster.
const Default = "grove"

// Names lists the models, the default first.
func Names() []string {
	return []string{Default, "gnn", "gnn-power", "bp", "rw", "ha", "iha", "ewma", "median"}
}

// Named returns a model whose first sample is first. An empty name means the default.
func Named(name string, first time.Duration) (Model, error) {
	var m Model
	switch cmp.Or(name, Default) {
	case Default:
		m = new(Forecaster)
	case "gnn":
		m = &published{network: newNetwork(sines)}
	case "gnn-power":
		m = &published{network: newNetwork(powers)}
	case "bp":
		m = &published{network: newNetwork(sigmoid)}
	case "rw":
		m = &blend{lastShare: 1}
	case "ha":
		m = &blend{lastShare: 0}
	case "iha":
		m = &blend{lastShare: 0.7}
	case "ewma":
		m = new(smoothed)
	case "median":
		m = new(middle)
	default:
		return nil, fmt.Errorf("there is no delay model %q: use one of %s", name, strings.Join(Names(), ", "))
	}
	m.Observe(first)
	return m, nil
}
