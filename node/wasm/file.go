package wasm

import (
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// file is a file or folder that a module has open. Only the module uses it, one
// call at a time, so the position is kept here and appending needs no flag.
type file struct {
	folder *folder
	os     *os.File
	opened fs.FileInfo

	at              int64
	writes, appends bool
	listed          bool // Readdir has moved on from the first entry
	nameless        bool // it was removed, and its room is given back when it is closed
}

func (f *file) Dev() (uint64, wasi.Errno)    { return sys.NewStat_t(f.opened).Dev, 0 }
func (f *file) Ino() (sys.Inode, wasi.Errno) { return sys.NewStat_t(f.opened).Ino, 0 }
func (f *file) IsDir() (bool, wasi.Errno)    { return f.opened.IsDir(), 0 }
func (f *file) IsAppend() bool               { return f.appends }

func (f *file) SetAppend(enable bool) wasi.Errno {
	f.appends = enable
	return 0
}

func (f *file) Stat() (sys.Stat_t, wasi.Errno) {
	info, err := f.os.Stat()
	return describe(info, errno(err))
}

func (f *file) Read(p []byte) (int, wasi.Errno) {
	n, e := f.Pread(p, f.at)
	f.at += int64(n)
	return n, e
}

func (f *file) Pread(p []byte, at int64) (int, wasi.Errno) {
	if at < 0 {
		return 0, wasi.EINVAL
	}
	n, err := f.os.ReadAt(p, at)
	return n, errno(err)
}

// position tells vet that Seek has wazero's signature, and is not meant to be io.Seeker's.
type position = int64

func (f *file) Seek(offset position, whence int) (int64, wasi.Errno) {
	if f.opened.IsDir() {
		return 0, f.rewind()
	}
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.at
	case io.SeekEnd:
		st, e := f.Stat()
		if e != 0 {
			return 0, e
		}
		offset += st.Size
	default:
		return 0, wasi.EINVAL
	}
	if offset < 0 {
		return 0, wasi.EINVAL
	}
	f.at = offset
	return offset, 0
}

// rewind is the only seek that wazero asks of a folder.
func (f *file) rewind() wasi.Errno {
	if !f.listed {
		return 0
	}
	f.listed = false
	_, err := f.os.Seek(0, io.SeekStart)
	return errno(err)
}

func (f *file) Readdir(n int) ([]wasi.Dirent, wasi.Errno) {
	f.listed = true
	entries, err := f.os.ReadDir(n)
	dirents := make([]wasi.Dirent, len(entries))
	for i, entry := range entries {
		dirents[i] = wasi.Dirent{Name: entry.Name(), Type: entry.Type()}
		if info, err := entry.Info(); err == nil {
			dirents[i].Ino = sys.NewStat_t(info).Ino
		}
	}
	return dirents, errno(err)
}

func (f *file) Write(p []byte) (int, wasi.Errno) {
	size, e := f.writableSize()
	if e != 0 {
		return 0, e
	}
	if f.appends {
		f.at = size
	}
	n, e := f.write(p, f.at, size)
	f.at += int64(n)
	return n, e
}

func (f *file) Pwrite(p []byte, at int64) (int, wasi.Errno) {
	size, e := f.writableSize()
	if e != 0 {
		return 0, e
	}
	return f.write(p, at, size)
}

func (f *file) writableSize() (int64, wasi.Errno) {
	if !f.writes {
		return 0, wasi.EBADF
	}
	st, e := f.Stat()
	return st.Size, e
}

// write charges for a hole too, which not every file system leaves empty.
func (f *file) write(p []byte, at, size int64) (int, wasi.Errno) {
	if at < 0 || at > math.MaxInt64-int64(len(p)) {
		return 0, wasi.EINVAL
	}
	if len(p) > 0 {
		f.folder.disk.take(max(at+int64(len(p))-size, 0))
	}
	n, err := f.os.WriteAt(p, at)
	return n, errno(err)
}

func (f *file) Truncate(to int64) wasi.Errno {
	size, e := f.writableSize()
	if e != 0 {
		return e
	}
	if to < 0 {
		return wasi.EINVAL
	}
	f.folder.disk.take(to - size)
	err := f.os.Truncate(to)
	if err != nil {
		f.folder.disk.room += to - size
	}
	return errno(err)
}

// A task's files do not outlast its node, so syncing them would only slow the owner's disk.
func (*file) Sync() wasi.Errno     { return 0 }
func (*file) Datasync() wasi.Errno { return 0 }

func (*file) Utimens(_, _ int64) wasi.Errno { return 0 }

func (f *file) Close() wasi.Errno {
	disk := f.folder.disk
	k := slices.Index(disk.open, f)
	if k < 0 {
		return 0
	}
	disk.open = slices.Delete(disk.open, k, k+1)
	if f.nameless {
		if info, err := f.os.Stat(); err == nil {
			disk.removed(info)
		}
	}
	return errno(f.os.Close())
}
