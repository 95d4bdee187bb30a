package summary

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/catalog"
)

var (
	missingPattern = lazy.Regexp(`(?i)no such file|not found|not exist|cannot (open|find|access)|can't open`)
	// pathPattern leaves out a confined task's folder, which Python puts before a script's name.
	pathPattern = lazy.Regexp(`(?:/\.cell/work/)?([^\s'"‘’:,()\[\]]*[./][^\s'"‘’:,()\[\]]+)`)
)

// Missed returns a line for the first file that a failed task could not find, though it is in
// the job's folder: one that only a script names does not travel. It calls inputs only if there may be one.
func (s *Summary) Missed(inputs func() (*catalog.Catalog, error)) []string {
	for _, g := range s.groups {
		for _, name := range missingPaths(g.stderr) {
			if _, err := os.Stat(filepath.Join(s.spec.Delivery.Dir, name)); err != nil {
				continue
			}
			files, err := inputs()
			if err != nil { // a hint is not worth an error
				return nil
			}
			if !slices.ContainsFunc(files.Task(g.examples[0].index), func(e *catalog.Entry) bool {
				return e.Path == name || strings.HasPrefix(e.Path, name+"/")
			}) {
				return []string{fmt.Sprintf("%s was not sent, as the command does not name it. To send it, submit the job again with %s",
					name, show.Words([]string{"-i", name}))}
			}
		}
	}
	return nil
}

func missingPaths(stderr []string) (names []string) {
	for _, line := range stderr {
		if !missingPattern().MatchString(line) {
			continue
		}
		for _, m := range pathPattern().FindAllStringSubmatch(line, -1) {
			if name := path.Clean(m[1]); name != "." && filepath.IsLocal(name) {
				names = append(names, name)
			}
		}
	}
	return names
}
