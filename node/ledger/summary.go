package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Entry is the part of a Summary that the ledger also has in memory.
type Entry struct {
	ID        job.ID    `json:"id"`
	Serial    uint64    `json:"serial"` // counts the node's jobs
	Name      string    `json:"name"`
	Submitted time.Time `json:"submitted"`

	// Copy says that the node keeps the job for another, its Origin.
	Copy   bool            `json:"copy,omitempty"`
	Caller job.Caller      `json:"caller,omitempty"`
	Origin overlay.Contact `json:"origin"`
	User   string          `json:"user"`

	// These five are the state's.
	Term    job.Term          `json:"term"`
	Keepers []overlay.Contact `json:"keepers,omitempty"`
	Done    bool              `json:"done"`
	Settled bool              `json:"settled"`
	Safe    bool              `json:"safe"`

	// These three are the manifest's.
	Held     bool     `json:"held,omitempty"`
	Revision uint32   `json:"revision,omitempty"`
	After    []job.ID `json:"after,omitempty"`

	// CollectedAt is when the user had the results of this generation.
	CollectedAt time.Time `json:"collected,omitzero"`
	// Bytes is about what the job's inputs and results take on the disk.
	Bytes balancer.Bytes `json:"bytes"`
}

// Summary is what is known of a job without reading its manifest or results. It
// changes in the same transaction as they do.
type Summary struct {
	Entry
	Command  []string  `json:"command"` // for showing
	Finished time.Time `json:"finished,omitzero"`
	// Reason is why the node cancelled the job, if it did.
	Reason string `json:"reason,omitempty"`

	Gang      int `json:"gang"`
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	// Arrivals counts the results ever stored, those since reopened included.
	Arrivals uint64 `json:"arrivals"`
	// In seconds, because a large job's sums overflow a time.Duration.
	RunSeconds float64 `json:"run_s"`
	CPUSeconds float64 `json:"cpu_s"`
	Shares     []Share `json:"shares"`
	// Disagreements counts the results that name outvoted nodes, and Dissents how often each name is there.
	Disagreements int     `json:"disagreements,omitempty"`
	Dissents      []Share `json:"dissents,omitempty"`
}

// Share counts the results that came from one node.
type Share struct {
	Node    string        `json:"node"`
	Cluster overlay.Group `json:"cluster"`
	Tasks   int           `json:"tasks"`
}

// Recorded returns the number of tasks that have a result.
func (s *Summary) Recorded() int { return s.Succeeded + s.Failed }

// Collected reports whether the job has ended, and its user has had the results.
func (e *Entry) Collected() bool { return e.Done && !e.CollectedAt.IsZero() }

// Orphaned reports whether this is a copy of a job that has gone on without its origin,
// which would run it again if it came back and found no copy.
func (e *Entry) Orphaned() bool { return e.Copy && e.Term.Coordinator != e.Origin.ID }

// resultBytes is about what a result takes beside its outputs.
const resultBytes = 256

func summarize(m *job.Manifest, serial uint64, isCopy bool) *Summary {
	s := &Summary{ID: m.ID, Serial: serial, Name: m.Name, Total: m.Total(), Submitted: time.UnixMilli(m.Submitted)}
	s.Revision, s.Held, s.After = m.Revision, m.Held, m.After
	s.Copy, s.Origin, s.User, s.Caller = isCopy, m.Origin, m.Submitter, m.Caller
	s.Gang, s.Bytes = m.Gang(), m.InputSize()
	// The summary is rewritten with every commit, so it must stay small.
	room := 512
	for _, arg := range m.Args {
		if len(arg) > room {
			s.Command = append(s.Command, strings.ToValidUTF8(arg[:max(room, 0)], "")+"...")
			break
		}
		s.Command = append(s.Command, arg)
		room -= len(arg) + 1
	}
	return s
}

// count adds a result if by is 1, and takes it back if by is -1.
func (s *Summary) count(r *job.Result, by int) {
	if r.Outcome == job.Succeeded {
		s.Succeeded += by
	} else {
		s.Failed += by
	}
	s.Bytes += balancer.Bytes(int64(by) * (resultBytes + r.Stdout.Size + r.Stderr.Size + r.Files.Size))
	s.RunSeconds = max(s.RunSeconds+float64(by)*r.Elapsed.Seconds(), 0)
	s.CPUSeconds = max(s.CPUSeconds+float64(by)*r.CPU.Seconds(), 0)
	if r.Node != "" {
		s.Shares = tally(s.Shares, Share{r.Node, r.Cluster, by})
	}
	if len(r.Outvoted) > 0 {
		s.Disagreements += by
	}
	for _, node := range r.Outvoted {
		s.Dissents = tally(s.Dissents, Share{Node: node, Tasks: by})
	}
}

// maxShares bounds the nodes that a summary names, since a node may give any name. The rest count as one.
const maxShares, otherNodes = 1 << 14, "(others)"

// tally adds a share to a list that is sorted by cluster and node.
func tally(shares []Share, more Share) []Share {
	order := func(a, b Share) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Node, b.Node)) }
	k, found := slices.BinarySearchFunc(shares, more, order)
	if !found && (len(shares) >= maxShares || more.Tasks < 0) {
		more = Share{Node: otherNodes, Tasks: more.Tasks}
		k, found = slices.BinarySearchFunc(shares, more, order)
	}
	if !found {
		shares = slices.Insert(shares, k, Share{Node: more.Node, Cluster: more.Cluster})
	}
	if shares[k].Tasks += more.Tasks; shares[k].Tasks <= 0 {
		return slices.Delete(shares, k, k+1)
	}
	return shares
}
