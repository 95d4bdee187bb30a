// Package request turns a command line into a job's Spec: it reads the values,
// finds the program, and checks the whole. It may import node/job and the other packages
// of the command.
package request

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/job"
)

// Request is a job as it was typed.
type Request struct {
	Args       []string // the command, then any groups of values, each after :::
	Sources    []Source // in the order of their flags
	Shell      bool
	Env        []string // NAME=VALUE, or NAME for the submitter's value
	Name       string
	Retries    uint32
	TimeLimit  time.Duration
	Volunteers bool
	Checkpoint string
	Needs      job.Needs
	Priority   int32
	After      []job.ID // or names, which the node resolves
	Ranks      uint32
	Verify     uint32
	Delivery   job.Delivery // without its Dir
}

const separator = ":::"

// Spec returns a valid Spec, or an error that is the user's to correct.
func (r Request) Spec(stdin io.Reader) (*job.Spec, error) {
	command, groups, err := split(r.Args)
	if err != nil {
		return nil, err
	}
	spec := &job.Spec{
		Name: r.Name, Args: command, Shell: r.Shell, Path: os.Getenv("PATH"),
		Retries: r.Retries, TimeLimit: r.TimeLimit, Volunteers: r.Volunteers,
		Needs: r.Needs, Priority: r.Priority, After: r.After, Ranks: r.Ranks, Verify: r.Verify, Delivery: r.Delivery,
	}
	spec.Delivery.Require = slices.Clone(r.Needs.Require)
	if r.Checkpoint != "" {
		spec.Checkpoint = filepath.ToSlash(filepath.Clean(r.Checkpoint))
	}
	if spec.Delivery.Dir, err = os.Getwd(); err != nil {
		return nil, fmt.Errorf("cannot tell the current directory: %w", err)
	}
	if err := setEnvironment(spec, r.Env); err != nil {
		return nil, err
	}
	for _, source := range r.Sources {
		axis, err := source(stdin)
		if err != nil {
			return nil, err
		}
		spec.Axes = append(spec.Axes, axis)
	}
	spec.Axes = append(spec.Axes, groups...)
	if spec.Shell {
		spec.Args = []string{strings.Join(command, " ")}
	}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	if err := findModule(spec); err != nil {
		return nil, err
	}
	if spec.Needs.Wasm {
		return spec, nil
	}
	if spec.Program, err = findProgram(spec); err != nil {
		return nil, err
	}
	return spec, requireEnvironments(spec)
}

// Renew forgets the needs that a submitted job's files gave it, and finds its environments as they are now.
func Renew(spec *job.Spec) error {
	spec.Needs.Require, spec.Needs.Paths, spec.Needs.Away = slices.Clone(spec.Delivery.Require), nil, false
	if spec.Needs.Wasm {
		return nil
	}
	return requireEnvironments(spec)
}

func split(args []string) (command []string, groups []job.Axis, err error) {
	for _, arg := range args {
		switch {
		case arg == separator:
			groups = append(groups, job.Axis{})
		case arg == "::::" || arg == ":::+" || arg == "::::+":
			return nil, nil, fmt.Errorf("%s is not supported: give values after %s, or in a file with --lines FILE", arg, separator)
		case len(groups) == 0:
			command = append(command, arg)
		default:
			last := &groups[len(groups)-1]
			last.List = append(last.List, arg)
		}
	}
	if len(command) == 0 {
		return nil, nil, errors.New("no command was given: write -- COMMAND [ARG...] [::: VALUE...], or -- sh -c {} to run each value as a shell line")
	}
	if slices.ContainsFunc(groups, func(a job.Axis) bool { return a.List == nil }) {
		return nil, nil, fmt.Errorf("no values follow a %s: add some, or remove it", separator)
	}
	return command, groups, nil
}

// setEnvironment keeps the last value given for each name.
func setEnvironment(spec *job.Spec, variables []string) error {
	for _, variable := range variables {
		name, value, ok := strings.Cut(variable, "=")
		if name == "" {
			return fmt.Errorf("--env %q has no name: write NAME=VALUE, or NAME to pass your own value", variable)
		}
		if !ok {
			if value, ok = os.LookupEnv(name); !ok {
				return fmt.Errorf("--env %s: $%[1]s is not set here: export it, or write %[1]s=VALUE", name)
			}
		}
		if name == "PATH" {
			spec.Path = value
			continue
		}
		spec.Env = slices.DeleteFunc(spec.Env, func(earlier string) bool { return strings.HasPrefix(earlier, name+"=") })
		spec.Env = append(spec.Env, name+"="+value)
	}
	return nil
}
