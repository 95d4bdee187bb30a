package job

import "github.com/grovegrid/grove/balancer"

// The limits of Inputs, which keep a manifest small.
const (
	MaxParts      = 64
	MaxPartRanges = 4096
)

// Inputs sums up the files that go along with a job's tasks, for placing them.
// The files themselves are listed in the job's catalog, which is a blob.
type Inputs struct {
	// Parts are what several tasks read, so that nodes fetch it from each other.
	// The first is named by the catalog's hash, and stands for the catalog and all
	// the small files that every task reads. Each of the others is one large file.
	// A job without inputs has none.
	Parts []Part
	// Own is the mean size of the rest of a task's files, which come from the origin.
	Own balancer.Bytes
}

// Part is some input that several tasks read.
type Part struct {
	Hash  Hash
	Size  balancer.Bytes
	Tasks Set // empty for every task
}

// Share returns the part of a job's tasks that read p, from 0 to 1.
func (p *Part) Share(total int) float64 {
	if p.Tasks.Empty() {
		return 1
	}
	return float64(p.Tasks.Len()) / float64(total)
}

// InputShare returns the input that a task takes along, if it goes to a place
// with that many others, which share its parts.
func (s *Spec) InputShare(tasks int) balancer.Bytes {
	var shared float64
	for k := range s.Inputs.Parts {
		shared += float64(s.Inputs.Parts[k].Size) * s.Inputs.Parts[k].Share(s.Total())
	}
	return s.Inputs.Own + balancer.Bytes(shared/float64(tasks))
}

// InputSize returns about how much input all the tasks have together.
func (s *Spec) InputSize() balancer.Bytes {
	size := s.Inputs.Own * balancer.Bytes(s.Total())
	for _, p := range s.Inputs.Parts {
		size += p.Size
	}
	return size
}

// Delivery is how a job's files relate to its submitter's folder.
type Delivery struct {
	Dir       string   // absolute: where the job was submitted
	Inputs    []string // as given to -i, with placeholders
	Outputs   []string // as given to -o, with placeholders
	Overwrite bool
	// Require is as given to --require. Needs.Require also has the labels that the inputs call for.
	Require []string
}
