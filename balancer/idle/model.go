package idle

import (
	"cmp"
	"fmt"
	"strings"
)

// A Model smooths samples and decides which values to report, as Reporter does.
type Model interface {
	Observe(sample float64) (value float64, send bool)
	Smoothed() float64
}

// Default names the model that a node uses, the Reporter.
const Default = "grove"

// Names lists the models, the default first.
func Names() []string {
	return []string{Default, "paper", "paper-sma", "last-sent", "ema", "sma", "raw"}
}

// Named returns a model that has seen no sample. An empty name means the default.
func Named(name string) (Model, error) {
	switch cmp.Or(name, Default) {
	case Default:
		return new(Reporter), nil
	case "paper":
		return &published{smooth: exponential(span), rule: sincePrevious}, nil
	case "paper-sma":
		return &published{smooth: simple(), rule: sincePrevious}, nil
	case "last-sent":
		return &published{smooth: exponential(span), rule: sinceSent}, nil
	case "ema":
		return &published{smooth: exponential(span), rule: always}, nil
	case "sma":
		return &published{smooth: simple(), rule: always}, nil
	case "raw":
		return &published{smooth: exponential(1), rule: always}, nil
	}
	return nil, fmt.Errorf("there is no idleness model %q: use one of %s", name, strings.Join(Names(), ", "))
}
