package inputs

import (
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
)

// Edit is an input that is not as it was.
type Edit struct {
	Path  string
	How   string  // edited, removed or added
	Tasks job.Set // that read it; empty for every task
}

// Edits compares the inputs with those that the job was submitted with. It leaves out
// new files that may be no more than the job's own results, or those of an earlier job.
func (in *Inputs) Edits(spec *job.Spec, before *catalog.Catalog) (edits []Edit) {
	now := map[string]*catalog.Entry{}
	for k, e := range in.Files.Entries() {
		now[e.Path] = &in.Files.Entries()[k]
	}
	for _, was := range before.Entries() {
		is := now[was.Path]
		delete(now, was.Path)
		switch {
		case is == nil:
			edits = append(edits, Edit{was.Path, "removed", was.Tasks})
		case is.Kind != was.Kind || is.Hash != was.Hash || is.Mode != was.Mode || is.Target != was.Target:
			edits = append(edits, Edit{was.Path, "edited", was.Tasks})
		}
	}
	named := map[string]bool{}
	for _, name := range in.found.Names {
		named[name.Path] = true
	}
	for _, e := range in.Files.Entries() {
		if now[e.Path] != nil && e.Kind != catalog.Folder && len(spec.After) == 0 && (named[e.Path] || len(spec.Delivery.Outputs) == 0) {
			edits = append(edits, Edit{e.Path, "added", e.Tasks})
		}
	}
	return edits
}
