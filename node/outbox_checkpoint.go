package node

import (
	"iter"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// hold keeps blobs until release. Those of another origin's job go then.
func (o *outbox) hold(keys []blobKey, origin overlay.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		if o.held[key]++; origin != o.self {
			o.keep(key).checkpoint = true
		}
	}
}

func (o *outbox) release(keys []blobKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		if o.held[key]--; o.held[key] > 0 {
			continue
		}
		if delete(o.held, key); o.kept[key] != nil {
			o.review(key, o.kept[key])
		}
	}
}

// suspect takes in a superseded checkpoint of a job that the node coordinates, for judge to decide on.
func (o *outbox) suspect(key blobKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := *o.keep(key) // a new one, to which no judgement under way applies
	b.suspect, b.checkpoint = true, true
	o.leaveAlone(key)
	o.kept[key] = &b
}

// name notes the blobs of results that a kept job gains. The caller holds mu.
func (o *outbox) name(w core.PutResults) {
	for k := 0; o.copies[w.Job] && k < len(w.Results); k++ {
		for key := range blobsOf(w.Job, &w.Results[k].Exit) {
			if b := o.kept[key]; b != nil {
				b.named = true
			}
		}
	}
}

// rescue leaves alone blobs that one of the node's own jobs needs.
func (o *outbox) rescue(keys iter.Seq[blobKey]) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for key := range keys {
		o.leaveAlone(key)
	}
}

func (o *outbox) suspects() map[job.ID]map[job.Hash]*keptBlob {
	o.mu.Lock()
	defer o.mu.Unlock()
	found := map[job.ID]map[job.Hash]*keptBlob{}
	for key, b := range o.kept {
		if b.suspect {
			if found[key.job] == nil {
				found[key.job] = map[job.Hash]*keptBlob{}
			}
			found[key.job][key.hash] = b
		}
	}
	return found
}

// judge has a job's suspects removed, except those that are needed, or were rescued meanwhile.
func (o *outbox) judge(id job.ID, suspects map[job.Hash]*keptBlob, needed []job.Hash) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, hash := range needed {
		if key := (blobKey{id, hash}); o.kept[key] == suspects[hash] {
			o.leaveAlone(key)
		}
	}
	for hash, b := range suspects {
		if key := (blobKey{id, hash}); o.kept[key] == b {
			b.suspect, b.cleared = false, true
			o.review(key, b)
		}
	}
}
