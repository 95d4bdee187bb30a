package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire/internal/pb"
)

// jobID returns an ID that is safe as a file name on any system.
func (r *reader) jobID(s string) job.ID {
	unsafe := func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') }
	r.require(s != "" && len(s) <= maxJobID && !strings.ContainsFunc(s, unsafe),
		"a job's ID is not a short word of lower-case letters and digits")
	return job.ID(s)
}

func (r *reader) index(i uint32) job.Index {
	r.require(i >= 1 && i <= job.MaxTasks, "a task's index is out of range")
	return job.Index(i)
}

func setToWire(s job.Set) []uint32 {
	steps := make([]uint32, 0, 2*len(s))
	var end job.Index
	for _, span := range s {
		steps = append(steps, uint32(span.First-end), uint32(span.Last-span.First))
		end = span.Last
	}
	return steps
}

func (r *reader) set(steps []uint32) job.Set {
	var end job.Index
	s := job.Set(pairs(r, steps, func(gap, length uint32) job.Range {
		first := end + job.Index(gap)
		end = first + job.Index(length)
		return job.Range{First: first, Last: end}
	}))
	r.require(s.Valid(job.MaxTasks), "a set of tasks is out of order or out of range")
	return s
}

// pairs converts numbers two at a time, into at most one item for each task of a job.
func pairs[T any](r *reader, numbers []uint32, convert func(a, b uint32) T) []T {
	r.require(len(numbers)%2 == 0, "a list of pairs has an odd length")
	r.within("the length of a list of tasks", int64(len(numbers)/2), job.MaxTasks)
	if r.err != nil || len(numbers) == 0 {
		return nil
	}
	items := make([]T, len(numbers)/2)
	for i := range items {
		items[i] = convert(numbers[2*i], numbers[2*i+1])
	}
	return items
}

// stringsToWire keeps nil apart from empty, which an Axis relies on.
func stringsToWire(list []string) *pb.Strings {
	if list == nil {
		return nil
	}
	lengths, size := make([]uint32, len(list)), 0
	for i, s := range list {
		lengths[i] = uint32(len(s))
		size += len(s)
	}
	joined := make([]byte, 0, size)
	for _, s := range list {
		joined = append(joined, s...)
	}
	return &pb.Strings{Lengths: lengths, Joined: joined}
}

func (r *reader) strings(p *pb.Strings) []string {
	r.within("the length of a list of values", int64(len(p.GetLengths())), job.MaxTasks)
	var size uint64
	for _, n := range p.GetLengths() {
		size += uint64(n)
	}
	if size != uint64(len(p.GetJoined())) {
		r.fail(errors.New("the lengths of a list of values do not add up to its size"))
	}
	if r.err != nil || p == nil {
		return nil
	}
	list, rest := make([]string, len(p.GetLengths())), string(p.GetJoined())
	for i, n := range p.GetLengths() {
		list[i], rest = rest[:n], rest[n:]
	}
	return list
}

func specToWire(s *job.Spec) *pb.Spec {
	return &pb.Spec{
		Name:       []byte(s.Name),
		Program:    []byte(s.Program),
		Args:       stringsToWire(s.Args),
		Shell:      s.Shell,
		Axes:       each(s.Axes, axisToWire),
		Env:        stringsToWire(s.Env),
		Path:       []byte(s.Path),
		Retries:    s.Retries,
		TimeLimit:  int64(s.TimeLimit),
		Volunteers: s.Volunteers,
		Needs:      needsToWire(&s.Needs),
		Priority:   s.Priority,
		After:      each(s.After, func(id job.ID) string { return string(id) }),
		Ranks:      s.Ranks,
		Verify:     s.Verify,
		Checkpoint: s.Checkpoint,
		Parts:      each(s.Inputs.Parts, partToWire),
		OwnInput:   int64(s.Inputs.Own),
		Delivery:   deliveryToWire(&s.Delivery),
	}
}

func (r *reader) spec(p *pb.Spec) *job.Spec {
	s := &job.Spec{
		Name:       string(p.GetName()),
		Program:    string(p.GetProgram()),
		Args:       r.strings(p.GetArgs()),
		Shell:      p.GetShell(),
		Axes:       each(p.GetAxes(), r.axis),
		Env:        r.strings(p.GetEnv()),
		Path:       string(p.GetPath()),
		Retries:    p.GetRetries(),
		TimeLimit:  time.Duration(p.GetTimeLimit()),
		Volunteers: p.GetVolunteers(),
		Needs:      r.needs(p.GetNeeds()),
		Priority:   p.GetPriority(),
		After:      each(p.GetAfter(), r.jobID),
		Ranks:      p.GetRanks(),
		Verify:     p.GetVerify(),
		Checkpoint: p.GetCheckpoint(),
		Inputs:     job.Inputs{Parts: each(p.GetParts(), r.part), Own: r.size(p.GetOwnInput())},
		Delivery:   r.delivery(p.GetDelivery()),
	}
	if r.checking() {
		r.fail(s.Validate())
	}
	return s
}

func axisToWire(a job.Axis) *pb.Axis {
	return &pb.Axis{List: stringsToWire(a.List), Columns: stringsToWire(a.Columns), First: a.First, Step: a.Step, Count: a.Count}
}

func (r *reader) axis(p *pb.Axis) job.Axis {
	return job.Axis{List: r.strings(p.GetList()), Columns: r.strings(p.GetColumns()), First: p.GetFirst(), Step: p.GetStep(), Count: p.GetCount()}
}

func manifestToWire(m *job.Manifest) *pb.Manifest {
	return &pb.Manifest{
		Spec:      specToWire(&m.Spec),
		Id:        string(m.ID),
		Origin:    contactToWire(m.Origin),
		Submitter: []byte(m.Submitter),
		Submitted: m.Submitted,
		Revision:  m.Revision,
		Held:      m.Held,
		Caller:    uint32(m.Caller),
		Pass:      m.Pass,
	}
}

func (r *reader) manifest(p *pb.Manifest, proof []byte) *job.Manifest {
	return &job.Manifest{
		Spec:      *r.spec(p.GetSpec()),
		ID:        r.jobID(p.GetId()),
		Origin:    r.contact(p.GetOrigin()),
		Submitter: r.text("a submitter", string(p.GetSubmitter())),
		Submitted: p.GetSubmitted(),
		Revision:  p.GetRevision(),
		Held:      p.GetHeld(),
		Caller:    job.Caller(p.GetCaller()),
		Pass:      r.text("a job's pass", p.GetPass()),
		Proof:     proof,
	}
}
