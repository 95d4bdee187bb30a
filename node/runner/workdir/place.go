package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/grovegrid/grove/node/pack"
)

const (
	// copyStep is how much is copied between looks at the context.
	copyStep = 64 << 20
	// Files are copied by up to maxPlacers goroutines, one for each filesPerPlacer.
	maxPlacers, filesPerPlacer = 8, 64
)

// placeAll makes the folders and links, and then copies the files. Each goroutine
// gets neighbours in path order, as a folder takes one new file at a time.
func (d *Dir) placeAll(ctx context.Context, root *os.Root, inputs []Input) error {
	slices.SortFunc(inputs, func(a, b Input) int { return pack.Compare(a.Path, b.Path) })
	files := make([]held, 0, len(inputs))
	for _, in := range slices.Compact(inputs) {
		if err := errors.Join(ctx.Err(), d.prepare(root, in)); err != nil {
			return cannotGive(in, err)
		}
		if in.Mode.IsRegular() {
			files = append(files, held{Input: in, pass: d.pass})
		}
	}
	placers := min(runtime.GOMAXPROCS(0), maxPlacers, (len(files)+filesPerPlacer-1)/filesPerPlacer)
	group, ctx := errgroup.WithContext(ctx)
	for k := range placers {
		group.Go(func() error { return d.copyAll(ctx, root, files[k*len(files)/placers:(k+1)*len(files)/placers]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i := range files {
		d.held[files[i].Path] = &files[i]
	}
	return nil
}

func cannotGive(in Input, err error) error {
	return fmt.Errorf("cannot give it the input %q: %w", in.Path, err)
}

// prepare makes the folders above an input, and the input unless it is a file.
func (d *Dir) prepare(root *os.Root, in Input) (err error) {
	if h := d.held[in.Path]; h != nil && h.Input == in {
		return nil
	}
	if !pack.Local(in.Path) {
		return errors.New("it is not a path inside the task's folder")
	}
	if dir := parent(in.Path); dir != "" {
		if err := d.prepare(root, folder(dir)); err != nil {
			return err
		}
	}
	switch in.Mode.Type() {
	case fs.ModeDir:
		if err = root.Mkdir(in.Path, folderMode); err == nil {
			err = root.Chmod(in.Path, folderMode)
		}
	case fs.ModeSymlink:
		err = root.Symlink(in.Link, in.Path)
	default:
		return nil
	}
	if err == nil {
		err = d.give(root, in.Path)
	}
	if err == nil {
		d.held[in.Path] = &held{Input: in, pass: d.pass}
	}
	return err
}

func (d *Dir) copyAll(ctx context.Context, root *os.Root, files []held) error {
	folders := pack.Folders{Root: root}
	defer folders.Close()
	for k := range files {
		if err := errors.Join(ctx.Err(), d.copy(ctx, &folders, &files[k])); err != nil {
			return cannotGive(files[k].Input, err)
		}
	}
	return nil
}

func (d *Dir) copy(ctx context.Context, folders *pack.Folders, h *held) error {
	in, name, err := folders.Of(h.Path)
	if err != nil {
		return err
	}
	return d.copyTo(ctx, in, name, h)
}

func (d *Dir) copyTo(ctx context.Context, in *os.Root, name string, h *held) (err error) {
	mode := h.Mode.Perm() | 0o600
	f, err := in.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|pack.Unpolled, mode)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if h.Size > 0 {
		err = d.fill(ctx, f, h.Input)
	}
	if err == nil && d.owner >= 0 {
		err = f.Chown(d.owner, d.owner)
	}
	if err != nil {
		return err
	}
	modified := time.Unix(0, h.Modified)
	if h.info, err = date(in, name, f, modified); err != nil || h.info.Mode() == mode {
		return err
	}
	if err = f.Chmod(mode); err == nil { // the umask took some of it
		h.info, err = date(in, name, f, modified)
	}
	return err
}

// fill leaves a copy between two files to the kernel, which shares their blocks
// where the file system can.
func (d *Dir) fill(ctx context.Context, f *os.File, in Input) error {
	content, err := d.open(in)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	left := in.Size
	if memory, ok := content.(interface {
		io.WriterTo
		Len() int
	}); ok && int64(memory.Len()) == left { // CopyN would take it through a new buffer
		_, err = memory.WriteTo(f)
		return err
	}
	for ; left > 0 && err == nil; left -= copyStep {
		if _, err = io.CopyN(f, content, min(left, copyStep)); err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the node's copy is too short")
	}
	return err
}
