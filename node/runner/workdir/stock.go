package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/grovegrid/grove/node/pack"
)

// Stock makes the directory hold just these inputs, as writable copies.
func (d *Dir) Stock(ctx context.Context, inputs []Input) error {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if d.used {
		found, err := d.survey(ctx, root)
		if err == nil {
			err = removeAll(root, found.litter)
		}
		if err != nil {
			return fmt.Errorf("clear what the last task left: %w", err)
		}
	}
	d.used = true

	d.pass++
	missing := make([]Input, 0, max(len(inputs)-len(d.held), 0))
	for _, in := range inputs {
		if in.Mode.IsDir() {
			in = folder(in.Path)
		}
		if h := d.held[in.Path]; h != nil && h.Input == in {
			h.pass = d.pass
		} else {
			missing = append(missing, in)
		}
		for dir := parent(in.Path); dir != ""; dir = parent(dir) {
			if h := d.held[dir]; h != nil && h.Mode.IsDir() {
				if h.pass == d.pass {
					break
				}
				h.pass = d.pass
			}
		}
	}
	unwanted := d.sweep()
	slices.SortFunc(unwanted, func(a, b string) int { return pack.Compare(b, a) })
	if err := removeAll(root, unwanted); err != nil {
		return fmt.Errorf("remove the last task's inputs: %w", err)
	}

	return d.placeAll(ctx, root, missing)
}

func folder(name string) Input {
	return Input{Path: name, Mode: fs.ModeDir | folderMode}
}

func parent(name string) string {
	dir, _ := path.Split(name)
	return dir[:max(len(dir)-1, 0)]
}
