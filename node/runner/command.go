package runner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// describe spells out the commands of a Start; r is nil unless it is of a rank.
func (s *slot) describe(start core.Start, places cell.Places, r *rank) *cell.Run {
	m := start.Job
	if s.job != m {
		s.job, s.template, s.env = m, job.NewTemplate(&m.Spec), lastOfEach(m.Env)
	}
	run := &cell.Run{Program: m.Program, Path: m.Path, TimeLimit: m.TimeLimit, Tasks: make([]cell.Task, len(start.Tasks))}
	cpus := strconv.Itoa(m.Needs.Width())
	defaults := []string{
		"PATH=" + m.Path, "HOME=" + places.Home, "TMPDIR=" + places.Temp, "GROVE_JOB=" + string(m.ID),
		"GROVE_NODE=" + s.cfg.Node,
		"GROVE_CPUS=" + cpus, "OMP_NUM_THREADS=" + cpus,
	}
	defaults = append(defaults, s.placeVariables()...)
	if len(m.Inputs.Parts) > 0 { // importing a neighbour would otherwise leave a file in every result
		defaults = append(defaults, "PYTHONDONTWRITEBYTECODE=1")
	}
	if m.Checkpoint != "" {
		defaults = append(defaults, "GROVE_CHECKPOINT="+m.Checkpoint)
	}
	if r != nil {
		defaults = append(defaults, r.variables()...)
	}
	run.Env = append(s.unlessSet(defaults...), s.env...)
	if len(s.cfg.GPUs) > 0 { // which a job cannot override
		devices := s.visibleDevices(start.GPUs)
		run.Env = lastOfEach(append(run.Env, "GROVE_GPUS="+strconv.Itoa(len(start.GPUs)), "CUDA_VISIBLE_DEVICES="+devices, "HIP_VISIBLE_DEVICES="+devices))
	}
	for i, task := range start.Tasks {
		run.Tasks[i] = cell.Task{
			Argv: s.template.Argv(task.Index),
			Env: s.unlessSet(
				"GROVE_INDEX="+strconv.FormatUint(uint64(task.Index), 10),
				"GROVE_ATTEMPT="+strconv.FormatUint(uint64(task.Try), 10),
			),
		}
	}
	return run
}

// unlessSet drops the variables that the job sets itself. Programs disagree on
// which of two values counts, so a task never gets two.
func (s *slot) unlessSet(defaults ...string) []string {
	return slices.DeleteFunc(defaults, func(d string) bool {
		return slices.ContainsFunc(s.env, func(v string) bool { return variable(v) == variable(d) })
	})
}

func lastOfEach(env []string) (unique []string) {
	seen := map[string]bool{}
	for _, v := range slices.Backward(env) {
		if !seen[variable(v)] {
			seen[variable(v)] = true
			unique = append(unique, v)
		}
	}
	slices.Reverse(unique)
	return unique
}

func variable(assignment string) string {
	name, _, _ := strings.Cut(assignment, "=")
	return name
}

// visibleDevices names a task's GPUs. A driver counts only the devices that it can open.
func (s *slot) visibleDevices(numbers []int) string {
	ids := make([]string, len(numbers))
	for i, number := range numbers {
		counted := number
		if s.Confined() {
			counted = i
		}
		ids[i] = cmp.Or(s.cfg.GPUs[number].ID, strconv.Itoa(counted))
	}
	return strings.Join(ids, ",")
}
