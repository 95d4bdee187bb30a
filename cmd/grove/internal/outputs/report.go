package outputs

import (
	"fmt"
	"os"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// tally is what became of the files.
type tally struct {
	files, same int
	bytes       int64
	used        []bool // for each -o, whether it matched

	different, kept, conflicts, failed, links cases
	unasked                                   cases // one for each task
	lastUnasked                               job.Index
	failedTasks                               int // whose files were passed over
}

// cases counts something, and keeps the first few.
type cases struct {
	count    int
	examples []string
}

func (c *cases) note(example string) {
	const most = 3
	if c.count++; c.count <= most {
		c.examples = append(c.examples, show.Clip(example, 300))
	}
}

func (c cases) String() string {
	text := strings.Join(c.examples, ", ")
	if more := c.count - len(c.examples); more > 0 {
		text += " and " + show.Number(more) + " more"
	}
	return text
}

func (t *tally) noteUnasked(i job.Index, file string) {
	if t.lastUnasked != i {
		t.lastUnasked = i
		t.unasked.note(file)
	}
}

func (t *tally) noteConflict(file string, first, second job.Index) {
	t.conflicts.note(fmt.Sprintf("%s (tasks %d and %d)", show.Clip(file, 200), first, second))
}

// Err gives the exit code if some file was not written. Report has said why.
func (w *Writer) Err() error {
	switch {
	case w.failed.count > 0:
		return exit.Unable
	case w.conflicts.count > 0, w.different.count > 0:
		return exit.BadUsage
	}
	return nil
}

// Complete reports whether the user has all the files that they may want of the results
// so far. Without any -o, that is all of them.
func (w *Writer) Complete() bool {
	matched := len(w.used) > 0
	for _, used := range w.used {
		matched = matched && used
	}
	return w.Err() == nil && (w.unasked.count == 0 || matched)
}

// Report words what was written and what was not. command is how to call grove.
func (w *Writer) Report(status api.Status, command string) (lines []string) {
	sayf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	get, again := fmt.Sprintf("%s get %s DIR", command, status.ID), fmt.Sprintf("%s wait --overwrite %s", command, status.ID)
	if w.Layout != Matching {
		again = "add --overwrite"
	}
	if w.files+w.same > 0 {
		sayf("%s", w.written())
	}
	if w.kept.count > 0 {
		sayf("Left as they are, though they differ from the job's: %v. To replace them: %s", w.kept, again)
	}
	if w.different.count > 0 {
		sayf("Not written, as a different file is there: %v. To replace it: %s", w.different, again)
	}
	if w.conflicts.count > 0 {
		sayf("Not written, as two tasks made the same path: %v. The first to end was kept; for each task's own: %s", w.conflicts, get)
	}
	if w.failed.count > 0 {
		sayf("Could not write %v. The files are kept: %s", w.failed, get)
	}
	if w.links.count > 0 {
		sayf("Left out, as links that may lead outside the folder: %v", w.links)
	}
	for k, used := range w.used {
		if !used && w.Layout == Matching && status.Succeeded > 0 {
			sayf("No task created or changed a file that matches -o %s", show.Harmless(show.Words(w.spec.Delivery.Outputs[k:k+1])))
		}
	}
	if w.unasked.count > 0 {
		sayf("%s made files that no -o asked for, such as %s. To fetch them: %s", show.Count(w.unasked.count, "task"), w.unasked.examples[0], get)
	}
	switch {
	case w.Layout == Merged && w.failedTasks > 0:
		sayf("Left out the files of %s that failed; without --merge they are written too", show.Count(w.failedTasks, "task"))
	case w.Layout != Matching && len(lines) == 0:
		sayf("No task of job %s has created a file", status.ID)
	}
	return lines
}

func (w *Writer) written() string {
	place := ""
	if here, _ := os.Getwd(); here != w.Dir {
		place = " in " + show.Harmless(w.Dir)
	}
	if w.files == 0 {
		return fmt.Sprintf("Already written%s: %s", place, show.Count(w.same, "file"))
	}
	text := fmt.Sprintf("Wrote %s (%s)%s", show.Count(w.files, "file"), show.Size(w.bytes), place)
	if w.same > 0 {
		text += "; " + show.Number(w.same) + " more had been written already"
	}
	return text
}
