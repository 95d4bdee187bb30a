package workdir

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/grovegrid/grove/node/hashed"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pack"
)

// ErrTooLarge says that a task's files pass the limit on their size.
var ErrTooLarge = errors.New("the files are too large")

// Collect writes a pack of what the task created or changed, and removes that.
// Sockets and named pipes are left out. The error is ErrTooLarge if the files
// hold more than limit bytes, or pack.ErrInvalid if they pass a pack's limits.
func (d *Dir) Collect(ctx context.Context, to io.Writer, limit int64) error {
	root, err := os.OpenRoot(d.path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	found, err := d.survey(ctx, root)
	if err != nil {
		return err
	}
	if err := write(ctx, to, root, found.made, limit); err != nil {
		return err
	}
	d.used = removeAll(root, found.litter) != nil // the next Stock tries again, and says why it cannot
	return nil
}

func write(ctx context.Context, to io.Writer, root *os.Root, entries []pack.Entry, limit int64) error {
	var size int64
	for _, e := range entries {
		if e.Size > limit-size {
			return ErrTooLarge
		}
		size += e.Size
	}
	if len(entries) == 0 {
		return nil
	}
	slices.SortFunc(entries, func(a, b pack.Entry) int { return pack.Compare(a.Path, b.Path) })
	buffer := bufio.NewWriterSize(untilDone{ctx, to}, int(min(size+int64(len(entries))<<10, hashed.Step)))
	w, folders := pack.NewWriter(buffer), pack.Folders{Root: root}
	defer folders.Close()
	for _, e := range entries {
		if e.Size == 0 {
			if err := w.Add(e, nil); err != nil {
				return err
			}
			continue
		}
		dir, name, err := folders.Of(e.Path)
		if err != nil {
			return err
		}
		f, err := dir.OpenFile(name, os.O_RDONLY|pack.Unpolled, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(w.Add(e, f), f.Close()); err != nil {
			return err
		}
	}
	return buffer.Flush()
}

type untilDone struct {
	ctx context.Context
	io.Writer
}

func (w untilDone) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

// survey compares the directory with what was put in it.
type survey struct {
	*Dir
	timesTell bool
	made      []pack.Entry
	litter    []string // all that is not held, none below another
}

func (d *Dir) survey(ctx context.Context, root *os.Root) (*survey, error) {
	s := &survey{Dir: d, timesTell: len(d.held) == 0 || stampsWrites(d.path)}
	d.pass++
	if _, err := s.walk(ctx, root, "", true); err != nil {
		return nil, err
	}
	d.sweep()
	return s, nil
}

// walk looks through a folder, which is held or the task's, and returns how many entries it has.
func (s *survey) walk(ctx context.Context, dir *os.Root, prefix string, ours bool) (int, error) {
	f, err := dir.Open(".")
	if err != nil {
		return 0, err
	}
	names, err := f.Readdirnames(0)
	if err := errors.Join(err, f.Close(), ctx.Err()); err != nil {
		return 0, err
	}
	for _, name := range names {
		if err := s.look(ctx, dir, name, prefix+name, ours); err != nil {
			return 0, err
		}
	}
	return len(names), nil
}

func (s *survey) look(ctx context.Context, dir *os.Root, name, path string, inOurs bool) error {
	if len(path) > pack.MaxPath {
		return fmt.Errorf("%w: %.200q is too long", pack.ErrInvalid, path)
	}
	if len(s.made) > pack.MaxEntries {
		return fmt.Errorf("%w: it has more than %d entries", pack.ErrInvalid, pack.MaxEntries)
	}
	info, err := dir.Lstat(name)
	if err != nil {
		return err
	}
	e := pack.Entry{Path: path, Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	h := s.held[path]
	ours := inOurs && h != nil && h.Mode.Type() == e.Mode.Type()
	made := true
	switch e.Mode.Type() {
	case fs.ModeDir:
		var entries int
		entries, err = s.descend(ctx, dir, name, info, path, ours)
		made = entries == 0
	case fs.ModeSymlink:
		e.Link, err = dir.Readlink(name)
		ours = ours && e.Link == h.Link
	case 0:
		e.Size = info.Size()
		if ours = ours && s.untouched(dir, name, h, info); !ours && e.Mode&0o400 == 0 {
			err = dir.Chmod(name, 0o600)
		}
	default:
		made = false
	}
	if ours {
		h.pass = s.pass
		return err
	}
	if made {
		s.made = append(s.made, e)
	}
	if inOurs {
		s.litter = append(s.litter, path)
	}
	return err
}

func (s *survey) descend(ctx context.Context, dir *os.Root, name string, info fs.FileInfo, path string, ours bool) (int, error) {
	if info.Mode() != fs.ModeDir|folderMode {
		if err := dir.Chmod(name, folderMode); err != nil {
			return 0, err
		}
	}
	inside, err := dir.OpenRoot(name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = inside.Close() }()
	return s.walk(ctx, inside, path+"/", ours)
}

// stampedNow reports whether a file's modification time is that of a write made when it was copied.
func stampedNow(info fs.FileInfo) bool { return info.ModTime().UnixNano() == changeTime(info) }

// untouched reads a file only if its times leave a doubt: when it was linked or
// moved, its modification time may have been put back, or a write could give it the times that it has.
func (s *survey) untouched(dir *os.Root, name string, h *held, now fs.FileInfo) bool {
	was := h.info
	if !os.SameFile(was, now) || now.Size() != was.Size() || now.Mode() != was.Mode() || !now.ModTime().Equal(was.ModTime()) {
		return false
	}
	if s.timesTell && changeTime(now) == changeTime(was) && !stampedNow(was) {
		return true
	}
	f, err := dir.Open(name)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	h.info = now
	return err == nil && (h.Size == 0 || job.Hash(sum.Sum(nil)) == h.Hash)
}
