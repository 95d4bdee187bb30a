package naming

import (
	"fmt"
	"path"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// Outputs is a job's -o globs.
type Outputs [][]job.Pattern // the choices of each

// NewOutputs parses spec.Delivery.Outputs. Its error is the submitter's to correct.
func NewOutputs(spec *job.Spec) (Outputs, error) {
	template := job.NewTemplate(spec)
	outputs := make(Outputs, len(spec.Delivery.Outputs))
	for k, text := range spec.Delivery.Outputs {
		var err error
		if outputs[k], err = patterns(template, text); err != nil {
			return nil, fmt.Errorf("-o %s: %w", text, err)
		}
	}
	return outputs, nil
}

// Wanted is the -o globs of one task.
type Wanted []wish

type wish struct {
	flag  int // which -o it is from
	parts []string
}

// For fills in task i's values.
func (o Outputs) For(i job.Index) (w Wanted) {
	for flag, choices := range o {
		for _, p := range choices {
			for _, glob := range p.Globs(nil, i) {
				parts := strings.Split(path.Clean(glob), "/")
				switch {
				case glob == "":
					continue
				case parts[0] == ".":
					parts = nil
				case !strings.Contains(glob, "/"):
					parts = []string{anyDepth, glob}
				}
				w = append(w, wish{flag, parts})
			}
		}
	}
	return w
}

// Match reports whether a created file is wanted, and sets used[k] if the kth -o wants it.
// A glob that matches a folder wants all that is in it.
func (w Wanted) Match(file string, used []bool) (wanted bool) {
	parts := strings.Split(file, "/")
	for _, wish := range w {
		if matchPath(wish.parts, parts) {
			used[wish.flag], wanted = true, true
		}
	}
	return wanted
}
