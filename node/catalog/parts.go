package catalog

import (
	"cmp"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
)

// minPart is the smallest file that is worth seeking by itself.
const minPart = 1 << 20

// Content is what some files hold.
type Content struct {
	Hash job.Hash
	Size int64
}

// Content returns what a File holds.
func (e *Entry) Content() Content { return Content{e.Hash, e.Size} }

// Contents returns what the files among entries hold, each once. Empty files need nothing.
func Contents(entries []*Entry) []Content { return contents(entries, nil) }

func contents(entries []*Entry, except []job.Part) []Content {
	seen := make(map[job.Hash]bool, len(entries))
	for _, p := range except {
		seen[p.Hash] = true
	}
	var list []Content
	for _, e := range entries {
		if e.Size > 0 && !seen[e.Hash] {
			seen[e.Hash], list = true, append(list, e.Content())
		}
	}
	return list
}

// All returns what the catalog's files hold, each once.
func (c *Catalog) All() []Content {
	entries := make([]*Entry, len(c.entries))
	for k := range entries {
		entries[k] = &c.entries[k]
	}
	return Contents(entries)
}

// Common returns the content that the first of a job's parts stands for, besides the catalog.
func (c *Catalog) Common(in *job.Inputs) []Content {
	return contents(c.pick(slices.Clone(c.common)), in.Parts)
}

// Own returns the content of some tasks that is in none of their job's parts.
func (c *Catalog) Own(in *job.Inputs, tasks job.Set) []Content {
	return contents(c.pick(c.particular(tasks)), in.Parts)
}

// Inputs sums up the catalog for the manifest of a job with that many tasks.
func (c *Catalog) Inputs(total int) job.Inputs {
	in := job.Inputs{Parts: append([]job.Part{{Hash: c.hash, Size: balancer.Bytes(c.size)}}, c.largeParts()...)}
	for _, content := range c.Common(&in) {
		in.Parts[0].Size += balancer.Bytes(content.Size)
	}
	inParts := map[job.Hash]bool{}
	for _, p := range in.Parts {
		inParts[p.Hash] = true
	}
	var own float64
	for _, g := range c.groups {
		var size int64
		for _, k := range g.entries {
			if e := &c.entries[k]; !inParts[e.Hash] {
				size += e.Size
			}
		}
		own += float64(size) * float64(g.tasks.Len())
	}
	if own > 0 {
		in.Own = max(balancer.Bytes(own/float64(total)), 1)
	}
	return in
}

// largeParts returns the largest files that several tasks read, or the only task.
func (c *Catalog) largeParts() (parts []job.Part) {
	copies := map[job.Hash][]*Entry{}
	var large []*Entry
	for k := range c.entries {
		if e := &c.entries[k]; e.Size >= minPart {
			if copies[e.Hash] = append(copies[e.Hash], e); len(copies[e.Hash]) == 1 {
				large = append(large, e)
			}
		}
	}
	slices.SortStableFunc(large, func(a, b *Entry) int { return cmp.Compare(b.Size, a.Size) })
	for _, e := range large {
		same := copies[e.Hash]
		tasks := readers(len(same), func(k int) job.Set { return same[k].Tasks })
		if tasks.Len() == 1 {
			continue
		}
		parts = append(parts, job.Part{Hash: e.Hash, Size: balancer.Bytes(e.Size), Tasks: tasks})
		if len(parts) == job.MaxParts-1 {
			break
		}
	}
	for k := range parts {
		parts[k].Tasks = coarsen(parts[k].Tasks, job.MaxPartRanges/len(parts))
	}
	return parts
}

// coarsen joins neighbouring ranges until there are at most n. A few nodes may then
// fetch a part that their tasks do not read.
func coarsen(s job.Set, n int) job.Set {
	if len(s) <= n {
		return s
	}
	var joined job.Set
	for some := range slices.Chunk(s, (len(s)+n-1)/n) {
		joined = append(joined, job.Range{First: some[0].First, Last: some[len(some)-1].Last})
	}
	return joined
}
