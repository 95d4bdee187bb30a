package inputs

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/folder"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
)

// A walker turns the paths that a job names into entries. A link that is itself
// named travels as what it leads to.
type walker struct {
	*Inputs
	root    *folder.Folder
	entries []catalog.Entry
	through map[string]bool // the named paths and the folders above them; made on first use
}

// A walk is the descent from one named path.
type walk struct {
	naming.Name
	above []string // the real folders on the way, from the named one
}

func (w *walker) named(name naming.Name) error {
	mode, _ := w.disk.typeOf(name.Path)
	var resolved string
	var err error
	if mode.IsRegular() { // its folder's answer serves all its neighbours
		resolved, err = w.root.Real(path.Dir(name.Path))
		resolved += "/" + path.Base(name.Path)
	} else {
		resolved, err = w.root.Real(name.Path)
	}
	if err != nil {
		return err
	}
	if name.Reach == naming.Asked && w.root.InHome(resolved) {
		return fmt.Errorf("-i: %s is in Grove's home, which holds the node's keys and never travels: keep inputs elsewhere", name.Path)
	}
	return w.visit(&walk{Name: name}, name.Path, resolved)
}

func (w *walker) add(e catalog.Entry) error {
	if len(w.entries) >= 2*catalog.MaxEntries { // some may be repeats, which the catalog merges
		return fmt.Errorf("the inputs are more than %d files, the limit for one job: name fewer, or pack them into archives", catalog.MaxEntries)
	}
	w.entries = append(w.entries, e)
	return nil
}

func (w *walker) visit(from *walk, name, resolved string) error {
	if w.root.InHome(resolved) {
		return nil
	}
	switch w.disk.Kind(name) {
	case naming.Absent:
		return nil
	case naming.File:
		return w.add(catalog.Entry{Path: name, Tasks: from.Tasks})
	}
	if name != "." {
		if err := w.add(catalog.Entry{Path: name, Kind: catalog.Folder, Tasks: from.Tasks}); err != nil {
			return err
		}
	}
	if from.Reach == naming.Bare || slices.Contains(from.above, resolved) {
		return nil
	}
	l := w.disk.read(name)
	if l.err != nil {
		return unreadable(name, l.err)
	}
	inner := &walk{from.Name, append(slices.Clip(from.above), resolved)}
	for _, base := range l.names {
		var err error
		switch {
		case from.Reach == naming.Named && naming.Hidden(base):
			w.LeftOut.Dotfiles++
		case l.types[base] == fs.ModeSymlink:
			err = w.link(inner, path.Join(name, base), resolved)
		default:
			err = w.visit(inner, path.Join(name, base), path.Join(resolved, base))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// link handles one that is in the real folder dir. It stays a link if it leads to
// something that travels with it.
func (w *walker) link(from *walk, name, dir string) error {
	if w.disk.Kind(name) == naming.Absent {
		return nil
	}
	resolved, err := w.root.Real(name)
	if err != nil {
		return err
	}
	top := from.above[0]
	inside := job.Under(resolved, top)
	followed := path.Join(from.Path, strings.TrimPrefix(dir, top)) != path.Dir(name) // whether a link was, on the way here
	switch {
	case w.passes(name), !inside && from.Reach == naming.Asked, inside && followed:
		return w.visit(from, name, resolved)
	case !inside:
		w.LeftOut.Links++
		return nil
	}
	if from.Reach == naming.Named && strings.Contains(resolved[len(top):], "/.") {
		w.LeftOut.Dotfiles++
		return nil
	}
	target, err := filepath.Rel(dir, resolved)
	if err != nil {
		return unreadable(name, err)
	}
	return w.add(catalog.Entry{Path: name, Kind: catalog.Link, Target: filepath.ToSlash(target), Tasks: from.Tasks})
}

// passes reports whether a named path ends at a link or goes through it. Such a link
// must be followed in every walk, as a path is one thing for all tasks.
func (w *walker) passes(link string) bool {
	if w.through == nil {
		w.through = map[string]bool{".": true}
		for _, name := range w.found.Names {
			for p := name.Path; !w.through[p]; p = path.Dir(p) {
				w.through[p] = true
			}
		}
	}
	return w.through[link]
}
