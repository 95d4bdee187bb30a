package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/pack"
)

// CollectOnly is Collect for all that is in one folder, inputs too. It removes nothing.
func (d *Dir) CollectOnly(ctx context.Context, folder string, to io.Writer, limit int64) error {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	found, err := New(d.path, d.owner, nil).survey(ctx, root)
	if err != nil {
		return err
	}
	inside := slices.DeleteFunc(found.made, func(e pack.Entry) bool { return !strings.HasPrefix(e.Path, folder+"/") })
	return write(ctx, to, root, inside, limit)
}

// Restore replaces the content of a stocked folder with a pack from CollectOnly, which
// then counts as the task's own work. Links that may lead outside are left out.
func (d *Dir) Restore(ctx context.Context, folder string, from io.Reader) error {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := errors.Join(root.RemoveAll(folder), root.Mkdir(folder, folderMode), d.give(root, folder)); err != nil {
		return err
	}
	given := map[string]bool{folder: true}
	return pack.Walk(from, func(e pack.Entry, content io.Reader) error {
		if !strings.HasPrefix(e.Path, folder+"/") {
			return fmt.Errorf("%q is not in the folder %q", e.Path, folder)
		}
		err := errors.Join(ctx.Err(), pack.Create(root, e, content))
		if errors.Is(err, pack.ErrEscapes) {
			return nil
		}
		for name := e.Path; err == nil && !given[name]; name = parent(name) {
			given[name], err = true, d.give(root, name)
		}
		return err
	})
}
