// Package naming holds the rules by which a job names files: which of a folder's files
// each task takes along, and which of those that it creates are wanted back. It is
// pure, and may import node/job.
package naming

import (
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// Kind is what a path leads to.
type Kind uint8

// The kinds.
const (
	Absent Kind = iota
	File
	Folder
)

// Tree is a folder's content. Its paths are clean and relative, with "." for itself.
type Tree interface {
	Kind(path string) Kind
	// List returns the sorted names in a folder, and none for anything else.
	List(folder string) []string
	// Interpreter returns the name of the program in a file's "#!" line, if any.
	Interpreter(file string) string
	// Head returns the start of a file, or nothing if it cannot be read.
	Head(file string) string
}

// Assign returns the tasks that take each of some files, were they the job's folder.
func Assign(spec *job.Spec, paths []string) ([]job.Set, error) {
	found, err := Find(spec, newListed(paths))
	if err != nil {
		return nil, err
	}
	sets := make([]job.Set, len(paths))
	for k, file := range paths {
		hidden := false
		for p := file; ; p = path.Dir(p) {
			sets[k].Add(found.tasks(p, Asked))
			if !hidden {
				sets[k].Add(found.tasks(p, Named))
			}
			if p == path.Dir(p) {
				break
			}
			hidden = hidden || Hidden(path.Base(p))
		}
	}
	return sets, nil
}

// Hidden reports whether a name is a dotfile's.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") }

// listed is the Tree that some files make.
type listed struct {
	kinds map[string]Kind
	names map[string][]string
}

func newListed(files []string) listed {
	t := listed{kinds: map[string]Kind{".": Folder}, names: map[string][]string{}}
	for _, p := range files {
		for kind := File; t.kinds[p] == Absent; p, kind = path.Dir(p), Folder {
			t.kinds[p] = kind
			t.names[path.Dir(p)] = append(t.names[path.Dir(p)], path.Base(p))
		}
	}
	for _, names := range t.names {
		slices.Sort(names)
	}
	return t
}

func (t listed) Kind(p string) Kind          { return t.kinds[p] }
func (t listed) List(folder string) []string { return t.names[folder] }
func (t listed) Head(string) string          { return "" }
func (t listed) Interpreter(string) string   { return "" }

// join is path.Join for a clean folder and a name.
func join(folder, name string) string {
	if folder == "." {
		return name
	}
	return folder + "/" + name
}

func outside(clean string) bool { return clean == ".." || strings.HasPrefix(clean, "../") }
