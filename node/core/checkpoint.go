package core

import (
	"slices"

	"github.com/grovegrid/grove/node/job"
)

// Checkpoint is the folder that an evicted try of a task left for the next.
type Checkpoint struct {
	Index job.Index
	Pack  job.Output
}

// checkpoints returns those that some tasks resume from.
func (j *jobState) checkpoints(tasks job.Set) (list []Checkpoint) {
	if j.manifest.Checkpoint == "" {
		return nil
	}
	for i := range tasks.All() {
		if pack := j.tries[i].Checkpoint; pack != nil {
			list = append(list, Checkpoint{i, *pack})
		}
	}
	return list
}

func (j *jobState) takeCheckpoints(list []Checkpoint) {
	for _, c := range list {
		j.setTries(Tries{Index: c.Index, Next: j.try(c.Index), Checkpoint: &c.Pack})
	}
}

// Resumes reports whether a task of one of this node's jobs resumes from that blob.
func (n *Node) Resumes(id job.ID, hash job.Hash) bool {
	if h := n.coordinated(id); h != nil {
		for _, t := range h.job.tries {
			if t.Checkpoint != nil && t.Checkpoint.Hash != nil && *t.Checkpoint.Hash == hash {
				return true
			}
		}
	}
	return false
}

// stageStart calls done once all that a Start reads is here, or cannot be had.
func (n *Node) stageStart(j *jobState, start Start, done func(Fetched)) {
	var packs []Blob
	for _, c := range start.Checkpoints {
		if b, ok := blobOf(&c.Pack); ok && j.ledger == nil && !slices.Contains(packs, b) {
			packs = append(packs, b)
		}
	}
	n.stage(j, taskSet(start.Tasks), func(e Fetched) {
		if !e.OK || len(packs) == 0 {
			done(e)
			return
		}
		n.fetch(Fetch{Job: start.Job, From: j.origin, Blobs: packs, Resume: true}, done)
	})
}
