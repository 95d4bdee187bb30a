package workdir

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/grovegrid/grove/node/pack"
)

// copyStep is how much is copied between looks at the context.
const copyStep = 64 << 20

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
	var missing []Input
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

	p := placer{Dir: d, root: root}
	defer p.leave()
	for _, in := range missing {
		if err := p.place(ctx, in); err != nil {
			return fmt.Errorf("cannot give it the input %q: %w", in.Path, err)
		}
	}
	return nil
}

func folder(name string) Input {
	return Input{Entry: pack.Entry{Path: name, Mode: fs.ModeDir | folderMode}}
}

func parent(name string) string {
	dir, _ := path.Split(name)
	return dir[:max(len(dir)-1, 0)]
}

// placer keeps the folder of the last input open, as the next is likely in it too.
type placer struct {
	*Dir
	root   *os.Root
	in     *os.Root
	inPath string
}

func (p *placer) leave() {
	if p.in != nil {
		_ = p.in.Close()
		p.in = nil
	}
}

func (p *placer) enter(ctx context.Context, dir string) (err error) {
	if p.in != nil && p.inPath == dir {
		return nil
	}
	if dir != "" {
		if err := p.place(ctx, folder(dir)); err != nil {
			return err
		}
	}
	p.leave()
	p.inPath = dir
	p.in, err = p.root.OpenRoot(path.Clean(dir))
	return err
}

func (p *placer) place(ctx context.Context, in Input) error {
	if h := p.held[in.Path]; h != nil && h.Input == in {
		return nil
	}
	if !pack.Local(in.Path) {
		return errors.New("it is not a path inside the task's folder")
	}
	if err := errors.Join(ctx.Err(), p.enter(ctx, parent(in.Path))); err != nil {
		return err
	}
	var err error
	name := path.Base(in.Path)
	switch in.Mode.Type() {
	case fs.ModeDir:
		if err = p.in.Mkdir(name, folderMode); err == nil {
			err = p.in.Chmod(name, folderMode)
		}
	case fs.ModeSymlink:
		err = p.in.Symlink(in.Link, name)
	default:
		err = p.copy(ctx, name, in)
	}
	if err == nil && p.owner >= 0 {
		err = p.in.Lchown(name, p.owner, p.owner)
	}
	h := &held{Input: in, pass: p.pass}
	if err == nil {
		h.info, err = p.in.Lstat(name)
	}
	if err == nil {
		p.held[in.Path] = h
	}
	return err
}

func (p *placer) copy(ctx context.Context, name string, in Input) error {
	f, err := p.in.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if in.Size > 0 {
		err = p.fill(ctx, f, in)
	}
	if err := errors.Join(err, f.Chmod(in.Mode.Perm()|0o600), f.Close()); err != nil {
		return err
	}
	return p.in.Chtimes(name, p.dated, p.dated)
}

// fill leaves a copy between two files to the kernel, which shares their blocks
// where the file system can.
func (p *placer) fill(ctx context.Context, f *os.File, in Input) error {
	content, err := p.open(in)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	for left := in.Size; left > 0 && err == nil; left -= copyStep {
		if _, err = io.CopyN(f, content, min(left, copyStep)); err == nil {
			err = ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the node's copy is too short")
	}
	return err
}
