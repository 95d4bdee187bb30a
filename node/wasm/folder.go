package wasm

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/grovegrid/grove/node/pack"
)

// WASI has no modes, so these are what a native task's umask would leave.
const fileMode, folderMode = 0o644, 0o755

// folder is one of a task's folders. wazero's own mounts follow links and join
// paths as the system does, so they hold nothing in; an os.Root does.
//
// A module can follow the links among its inputs but make none, and it cannot set
// a file's times. So it behaves alike on all systems, and the times tell which
// inputs it changed.
type folder struct {
	wasi.UnimplementedFS
	root *os.Root
	disk *disk
}

// local turns a module's path into the system's. On Windows that refuses drives,
// streams, backslashes and the names of devices.
func local(name string) (string, wasi.Errno) {
	if len(name) > pack.MaxPath {
		return "", wasi.ENAMETOOLONG
	}
	// wazero puts a slash before a path in a folder that was opened as ".".
	native, err := filepath.Localize(path.Clean(strings.TrimPrefix(name, "/")))
	if err != nil {
		return "", wasi.EPERM
	}
	return native, 0
}

func errno(err error) wasi.Errno {
	switch e := wasi.UnwrapOSError(err); {
	case e == 0 || e == wasi.ENOTEMPTY || e == wasi.ENOTDIR:
		return e
	case errors.Is(err, fs.ErrNotExist):
		return wasi.ENOENT
	case errors.Is(err, fs.ErrExist):
		return wasi.EEXIST
	case errors.Is(err, fs.ErrPermission), !errors.As(err, new(syscall.Errno)): // as when a path leads outside
		return wasi.EPERM
	default:
		return e
	}
}

// look describes what a path names, with the path in the system's form.
func look(name string, stat func(string) (fs.FileInfo, error)) (string, fs.FileInfo, wasi.Errno) {
	native, e := local(name)
	if e != 0 {
		return "", nil, e
	}
	info, err := stat(native)
	if err == nil && info.Mode().IsRegular() && strings.HasSuffix(name, "/") {
		return "", nil, wasi.ENOTDIR
	}
	return native, info, errno(err)
}

func describe(info fs.FileInfo, e wasi.Errno) (sys.Stat_t, wasi.Errno) {
	if e != 0 {
		return sys.Stat_t{}, e
	}
	return sys.NewStat_t(info), 0
}

func (d *folder) Stat(name string) (sys.Stat_t, wasi.Errno) {
	_, info, e := look(name, d.root.Stat)
	return describe(info, e)
}

func (d *folder) Lstat(name string) (sys.Stat_t, wasi.Errno) {
	_, info, e := look(name, d.root.Lstat)
	return describe(info, e)
}

func (d *folder) OpenFile(name string, flag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	stat := d.root.Stat
	if flag&wasi.O_NOFOLLOW != 0 {
		stat = d.root.Lstat
	}
	native, info, e := look(name, stat)
	f := &file{folder: d, appends: flag&wasi.O_APPEND != 0, writes: flag&(wasi.O_RDWR|wasi.O_WRONLY) != 0}
	mode, creates := os.O_RDONLY, e == wasi.ENOENT && flag&wasi.O_CREAT != 0
	if flag&wasi.O_WRONLY != 0 {
		mode = os.O_WRONLY
	} else if f.writes {
		mode = os.O_RDWR
	}
	var err error
	switch {
	case len(d.disk.open) >= maxOpen:
		return nil, wasi.EACCES // wazero has no EMFILE
	case creates:
		if flag&wasi.O_EXCL != 0 {
			mode |= os.O_EXCL
		}
		err = d.disk.create(func() (err error) {
			f.os, err = d.root.OpenFile(native, mode|os.O_CREATE, fileMode)
			return err
		})
	case e != 0:
		return nil, e
	case flag&wasi.O_CREAT != 0 && flag&wasi.O_EXCL != 0:
		return nil, wasi.EEXIST
	case info.Mode().Type() == fs.ModeSymlink:
		return nil, wasi.ELOOP
	case info.IsDir() && f.writes:
		return nil, wasi.EISDIR
	case !info.IsDir() && flag&wasi.O_DIRECTORY != 0:
		return nil, wasi.ENOTDIR
	default:
		f.os, err = d.root.OpenFile(native, mode, 0)
	}
	if err != nil {
		return nil, errno(err)
	}
	d.disk.open = append(d.disk.open, f)
	f.opened, err = f.os.Stat()
	if e = errno(err); e == 0 && flag&wasi.O_TRUNC != 0 && f.writes && !creates {
		e = f.Truncate(0)
	}
	if e != 0 {
		_ = f.Close()
		return nil, e
	}
	return f, 0
}

func (d *folder) Mkdir(name string, _ fs.FileMode) wasi.Errno {
	native, e := local(name)
	if e != 0 {
		return e
	}
	return errno(d.disk.create(func() error { return d.root.Mkdir(native, folderMode) }))
}

func (d *folder) Rename(from, to string) wasi.Errno {
	from, moved, e := look(from, d.root.Lstat)
	if e != 0 {
		return e
	}
	to, replaced, e := look(to, d.root.Lstat)
	if e != 0 && e != wasi.ENOENT {
		return e
	}
	err := d.root.Rename(from, to)
	if err == nil && e == 0 && !os.SameFile(moved, replaced) {
		d.disk.removed(replaced)
	}
	return errno(err)
}

func (d *folder) Rmdir(name string) wasi.Errno { return d.remove(name, true, wasi.ENOTDIR) }

func (d *folder) Unlink(name string) wasi.Errno { return d.remove(name, false, wasi.EISDIR) }

func (d *folder) remove(name string, isDir bool, otherwise wasi.Errno) wasi.Errno {
	native, info, e := look(name, d.root.Lstat)
	if e != 0 {
		return e
	}
	if info.IsDir() != isDir {
		return otherwise
	}
	err := d.root.Remove(native)
	if err == nil {
		d.disk.removed(info)
	}
	return errno(err)
}

func (d *folder) Readlink(name string) (string, wasi.Errno) {
	native, e := local(name)
	if e != 0 {
		return "", e
	}
	target, err := d.root.Readlink(native)
	return filepath.ToSlash(target), errno(err)
}

func (*folder) Link(_, _ string) wasi.Errno { return wasi.EPERM }

func (*folder) Symlink(_, _ string) wasi.Errno { return wasi.EPERM }

func (d *folder) Utimens(name string, _, _ int64) wasi.Errno {
	_, e := d.Stat(name)
	return e
}
