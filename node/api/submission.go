package api

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
)

// DefaultPath is the tasks' PATH unless a Job's Env has one.
const DefaultPath = "/usr/local/bin:/usr/bin:/bin"

// Job is a submission in JSON. Only Command is needed. The node reads nothing from the
// submitter's disk or environment, so all that the tasks need is here, or under Shares.
type Job struct {
	Command []string          `json:"command"` // with placeholders
	Shell   bool              `json:"shell,omitempty"`
	Wasm    bool              `json:"wasm,omitempty"` // the program is a module among Files
	Values  []Values          `json:"values,omitempty"`
	Files   []Input           `json:"files,omitempty"`
	Env     map[string]string `json:"env,omitempty"`

	CPUs             uint32   `json:"cpus,omitempty"`
	MemoryBytes      int64    `json:"memory_bytes,omitempty"`
	GPUs             uint32   `json:"gpus,omitempty"`
	Net              bool     `json:"net,omitempty"`
	Require          []string `json:"require,omitempty"` // KEY=VALUE
	Shares           []string `json:"shares,omitempty"`  // absolute paths that a node must share
	TimeLimitSeconds float64  `json:"time_limit_s,omitempty"`

	Name       string   `json:"name,omitempty"`
	Retries    uint32   `json:"retries,omitempty"`
	Priority   int32    `json:"priority,omitempty"`
	After      []job.ID `json:"after,omitempty"` // or names
	Ranks      uint32   `json:"ranks,omitempty"`
	Volunteers bool     `json:"volunteers,omitempty"`
	Verify     uint32   `json:"verify,omitempty"`
	Checkpoint string   `json:"checkpoint,omitempty"`
}

// Values is one group of values, and has exactly one of its fields. Groups multiply.
type Values struct {
	List  []string `json:"list,omitempty"`
	Range *Range   `json:"range,omitempty"`
	Table *Table   `json:"table,omitempty"`
}

// Range is the whole numbers from First up to Last.
type Range struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	Step  int64 `json:"step,omitempty"` // 0 means 1
}

// Table gives each task a row, whose cells replace {COLUMN}.
type Table struct {
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
}

// Input is a file in the tasks' folders. It has Text or Bytes, or is empty.
type Input struct {
	Path       string      `json:"path"`
	Text       string      `json:"text,omitempty"`
	Bytes      []byte      `json:"base64,omitempty"`
	Executable bool        `json:"executable,omitempty"`
	Tasks      []job.Index `json:"tasks,omitempty"` // that get it; none means all
}

// Spec returns a valid Spec without its inputs, or an error that is the submitter's to correct.
func (j *Job) Spec() (*job.Spec, error) {
	const maxSeconds = math.MaxInt64 / int64(time.Second)
	if !(j.TimeLimitSeconds >= 0 && j.TimeLimitSeconds <= float64(maxSeconds)) {
		return nil, fmt.Errorf("time_limit_s is out of range: use from 0, for none, to %d", maxSeconds)
	}
	spec := &job.Spec{
		Name: j.Name, Args: j.Command, Shell: j.Shell, Path: DefaultPath,
		Retries: j.Retries, TimeLimit: time.Duration(math.Ceil(j.TimeLimitSeconds * float64(time.Second))), Volunteers: j.Volunteers,
		Priority: j.Priority, After: j.After, Ranks: j.Ranks, Verify: j.Verify, Checkpoint: j.Checkpoint,
		Needs: job.Needs{
			CPUs: j.CPUs, Memory: balancer.Bytes(j.MemoryBytes), GPUs: j.GPUs, Net: j.Net, Wasm: j.Wasm,
			Require: j.Require, Paths: j.Shares, Away: len(j.Shares) > 0,
		},
	}
	for _, name := range slices.Sorted(maps.Keys(j.Env)) {
		switch {
		case name == "" || strings.Contains(name, "="):
			return nil, fmt.Errorf("env: %.80q cannot be the name of a variable", name)
		case name == "PATH":
			spec.Path = j.Env[name]
		default:
			spec.Env = append(spec.Env, name+"="+j.Env[name])
		}
	}
	for k, group := range j.Values {
		axis, err := group.axis()
		if err != nil {
			return nil, fmt.Errorf("values[%d]: %w", k, err)
		}
		spec.Axes = append(spec.Axes, axis)
	}
	if j.Shell && len(j.Command) > 1 {
		return nil, errors.New("with shell, the command is one string: the whole line")
	}
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	switch name := spec.Args[0]; {
	case j.Shell:
		spec.Program = job.ShellPath
	case job.NewTemplate(spec).Pattern(name).Varies():
	case path.IsAbs(name):
		spec.Program = name
	case j.Wasm || strings.Contains(name, "/"):
		name = path.Clean(name)
		if len(j.After) == 0 && !slices.ContainsFunc(j.Files, func(f Input) bool { return f.Path == name && (f.Executable || j.Wasm) }) {
			return nil, fmt.Errorf("the program %.80q is not an executable among the job's files: add it there, or give an absolute path", name)
		}
		spec.Program = "./" + name
	}
	return spec, nil
}

func (v Values) axis() (job.Axis, error) {
	switch {
	case len(v.List) > 0 && v.Range == nil && v.Table == nil:
		return job.Axis{List: v.List}, nil
	case v.List == nil && v.Range != nil && v.Table == nil:
		return job.Numbers(v.Range.First, v.Range.Last, cmp.Or(v.Range.Step, 1))
	case v.List == nil && v.Range == nil && v.Table != nil:
		return v.Table.axis()
	}
	return job.Axis{}, errors.New("a group has exactly one of list, range and table, and is not empty")
}

func (t *Table) axis() (job.Axis, error) {
	if len(t.Columns) == 0 || len(t.Rows) == 0 {
		return job.Axis{}, errors.New("a table needs columns and rows")
	}
	for k, row := range t.Rows {
		if len(row) != len(t.Columns) {
			return job.Axis{}, fmt.Errorf("rows[%d] has %d cells, but there are %d columns", k, len(row), len(t.Columns))
		}
	}
	return job.Axis{Columns: t.Columns, List: slices.Concat(t.Rows...)}, nil
}
