package show

import (
	"fmt"
	"io"
	"strings"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
)

// Plan is what --dry-run lists.
type Plan struct {
	Total    int           `json:"total"`
	Program  string        `json:"program,omitempty"`
	Commands []PlanCommand `json:"commands"` // of the first tasks
	Inputs   []PlanInput   `json:"inputs"`
	Bytes    int64         `json:"input_bytes"`
	Outputs  []string      `json:"outputs"`
	Needs    PlanNeeds     `json:"needs"`
	After    []job.ID      `json:"after,omitempty"`

	line string // as typed, if the command is a shell line
}

// PlanCommand is what one task runs.
type PlanCommand struct {
	Index  job.Index `json:"index"`
	Argv   []string  `json:"argv"`
	Values []string  `json:"values"`
}

// PlanInput is one thing that travels.
type PlanInput struct {
	Path   string `json:"path"`
	Kind   string `json:"kind"` // file, folder or link
	Bytes  int64  `json:"bytes"`
	Target string `json:"target,omitempty"`
	Tasks  string `json:"tasks"` // as in 1-3,7
}

// PlanNeeds is what a node must have.
type PlanNeeds struct {
	CPUs    int      `json:"cpus"`
	Memory  int64    `json:"memory_bytes,omitempty"`
	GPUs    uint32   `json:"gpus,omitempty"`
	Net     bool     `json:"net,omitempty"`
	Require []string `json:"require,omitempty"`
	Shares  []string `json:"shares,omitempty"`
	Ranks   uint32   `json:"ranks,omitempty"`
}

// How many tasks' commands are listed.
const (
	planCommands  = 1000
	shownCommands = 20
)

// NewPlan describes a job that has not been submitted.
func NewPlan(spec *job.Spec, files *catalog.Catalog) Plan {
	n := &spec.Needs
	p := Plan{
		Total: spec.Total(), Program: spec.Program, After: spec.After,
		Inputs: []PlanInput{}, Outputs: append([]string{}, spec.Delivery.Outputs...),
		Needs: PlanNeeds{n.Width(), int64(n.Memory), n.GPUs, n.Net, n.Require, n.Paths, spec.Ranks},
	}
	if spec.Shell {
		p.line = spec.Args[0]
	}
	template := job.NewTemplate(spec)
	for i := range job.Span(1, job.Index(min(p.Total, planCommands))).All() {
		p.Commands = append(p.Commands, PlanCommand{i, template.Argv(i), template.Values(i)})
	}
	kinds := [...]string{catalog.File: "file", catalog.Folder: "folder", catalog.Link: "link"}
	var last job.Set // a folder's entries share one, which may be long
	var tasks string
	for _, e := range files.Entries() {
		if e.Tasks.Empty() {
			last, tasks = nil, job.Span(1, job.Index(p.Total)).String()
		} else if len(last) != len(e.Tasks) || &last[0] != &e.Tasks[0] {
			last, tasks = e.Tasks, e.Tasks.String()
		}
		p.Inputs, p.Bytes = append(p.Inputs, PlanInput{e.Path, kinds[e.Kind], e.Size, e.Target, tasks}), p.Bytes+e.Size
	}
	return p
}

// Write lists a Plan for people.
func (p Plan) Write(w io.Writer) error {
	t := newTable(w)
	t.row(strings.TrimSpace("Would run " + Count(p.Total, "task") + ": " + p.line))
	for _, c := range p.Commands[:min(len(p.Commands), shownCommands)] {
		if p.line == "" {
			t.row("", fmt.Sprint(c.Index), Words(c.Argv))
		} else if len(c.Values) > 0 {
			t.row("", fmt.Sprint(c.Index), Words(c.Values))
		}
	}
	if more := p.Total - shownCommands; more > 0 {
		t.row("  and " + Number(more) + " more")
	}
	if err := p.writeInputs(t); err != nil {
		return err
	}
	if len(p.Outputs) > 0 {
		t.row("Would write here: " + Words(p.Outputs))
	}
	if needs := p.Needs.words(); len(needs) > 0 {
		t.row("Would need: " + strings.Join(needs, ", "))
	}
	for _, id := range p.After {
		t.row("Would wait for job " + string(id) + ", whose files are not listed here")
	}
	return t.flush()
}

func (p Plan) writeInputs(t *table) error {
	if len(p.Inputs) == 0 {
		t.row("Would send no files")
		return nil
	}
	files := 0
	for _, in := range p.Inputs {
		if in.Kind == "file" {
			files++
		}
	}
	t.row(fmt.Sprintf("Would send %s (%s):", Count(files, "file"), Size(p.Bytes)))
	all := job.Span(1, job.Index(p.Total)).String()
	for _, in := range p.Inputs {
		name, size, tasks := in.Path, Size(in.Bytes), "tasks "+Clip(in.Tasks[:min(len(in.Tasks), 41)], 40)
		switch in.Kind {
		case "folder":
			name, size = name+"/", "-"
		case "link":
			name, size = name+" -> "+in.Target, "-"
		}
		if in.Tasks == all {
			tasks = "every task"
		} else if !strings.ContainsAny(in.Tasks, ",-") {
			tasks = "task " + in.Tasks
		}
		t.row("", name, size, tasks)
		if err := t.turnPage(); err != nil {
			return err
		}
	}
	return nil
}

func (n PlanNeeds) words() (words []string) {
	if n.Ranks > 0 {
		words = append(words, Count(int(n.Ranks), "rank")+" at once")
	}
	if n.CPUs > 1 {
		words = append(words, Count(n.CPUs, "CPU"))
	}
	if n.Memory > 0 {
		words = append(words, Size(n.Memory)+" of memory")
	}
	if n.GPUs > 0 {
		words = append(words, Count(int(n.GPUs), "GPU"))
	}
	if n.Net {
		words = append(words, "the network")
	}
	words = append(words, n.Require...)
	for _, share := range n.Shares {
		words = append(words, Words([]string{"--share", share}))
	}
	return words
}
