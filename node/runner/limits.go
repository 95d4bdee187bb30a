package runner

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// DefaultMaxProcesses is how many processes and threads a task may have for each of its CPUs.
const DefaultMaxProcesses = 1024

// limits returns what each task of the Start may hold.
func (t *tally) limits() cell.Limits {
	needs := &t.Job.Needs
	l := cell.Limits{Memory: int64(needs.Memory), Processes: t.cfg.MaxProcesses * needs.Width()}
	if t.Job.Trusted(t.cfg.Self) {
		return t.bounded(l)
	}
	part := func(all balancer.Bytes) int64 {
		cpus := int64(t.cfg.CPUs)
		return (int64(all) + cpus - 1) / cpus * min(int64(needs.Width()), cpus)
	}
	if l.Disk = part(t.cfg.GuestDisk); l.Memory == 0 {
		l.Memory = part(t.cfg.GuestMemory)
	}
	return t.bounded(l)
}

// overLimit says which limit a task passed, and what to do about it.
func (t *tally) overLimit(end cell.End) (job.Outcome, string) {
	l := t.limits()
	switch {
	case end == cell.OutOfProcesses:
		return job.OverLimit, fmt.Sprintf("it had more than its limit of %d processes and threads; start fewer, or raise --cpus", l.Processes)
	case end == cell.OutOfDisk:
		return job.OverLimit, fmt.Sprintf("its files took more than its disk limit of %s on this node; keep fewer, or raise --cpus for a larger part of the node's disk", sizeText(l.Disk))
	case t.Job.Needs.Memory == 0:
		return job.OutOfMemory, fmt.Sprintf("it used more than its memory limit of %s, its part of what this node offers; say what it needs with --memory", sizeText(l.Memory))
	}
	return job.OutOfMemory, fmt.Sprintf("it used more than its memory limit of %s; raise --memory", sizeText(l.Memory))
}

// checkInputs refuses inputs that alone pass the disk limit, as another node may offer more.
func (t *tally) checkInputs(inputs []Input) error {
	var size int64
	for i := range inputs {
		size += cell.Footprint(inputs[i].Size)
	}
	if limit := t.limits().Disk; limit > 0 && size > limit {
		return fmt.Errorf("its inputs take %s, and its disk limit on this node is %s", sizeText(size), sizeText(limit))
	}
	return nil
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
