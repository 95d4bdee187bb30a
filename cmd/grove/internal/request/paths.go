package request

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// RelativePath returns an argument or value that names something under the current
// directory, which a task will not find from its own empty one. It looks at the
// arguments and at the first few tasks' commands and values.
func RelativePath(spec *job.Spec) (string, bool) {
	const sampled = 32
	template := job.NewTemplate(spec)
	for i := range job.Index(min(spec.Total(), sampled)) {
		words := template.Argv(i + 1)[1:]
		if spec.Shell {
			words = strings.FieldsFunc(spec.Args[0], func(r rune) bool { return strings.ContainsRune(" \t\n;&|<>()'\"`", r) })
		}
		// A value that is only ever part of a longer word may well be made absolute there.
		if spec.Shell && !strings.Contains(spec.Args[0], "/{") || len(spec.Axes) > 0 && job.HasPlaceholder(spec.Args[0]) && !spec.Shell {
			words = append(words, template.Values(i+1)...)
		}
		for _, word := range words {
			if _, value, ok := strings.Cut(word, "="); ok && !existsHere(word) {
				word = value
			}
			if existsHere(word) {
				return word, true
			}
		}
	}
	return "", false
}

func existsHere(path string) bool {
	if path == "." || filepath.IsAbs(path) { // a dot is as often a pattern or a filter
		return false
	}
	_, err := os.Lstat(path)
	return err == nil
}
