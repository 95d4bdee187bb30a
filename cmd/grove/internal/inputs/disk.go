package inputs

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/grovegrid/grove/node/job/naming"
)

// disk is the naming.Tree of a real folder.
type disk struct {
	dir      string
	listings map[string]*listing
}

type listing struct {
	asked int // how many of its names were looked up one by one
	names []string
	types map[string]fs.FileMode // nil until it is read
	err   error
}

// listAfter is how many names are looked up in a folder before it is read whole.
// So a few words cost little in a huge folder, and a million cost little anywhere.
const listAfter = 64

func (d *disk) abs(name string) string { return d.dir + "/" + name }

// open cannot hang if a file has become a pipe, and spares package os four system calls.
func (d *disk) open(name string) (*os.File, error) {
	return os.OpenFile(d.abs(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (d *disk) listing(folder string) *listing {
	l := d.listings[folder]
	if l == nil {
		l = new(listing)
		d.listings[folder] = l
	}
	return l
}

func (d *disk) read(folder string) *listing {
	l := d.listing(folder)
	if l.types == nil {
		var entries []fs.DirEntry
		entries, l.err = os.ReadDir(d.abs(folder))
		l.types = make(map[string]fs.FileMode, len(entries))
		for _, e := range entries {
			l.names, l.types[e.Name()] = append(l.names, e.Name()), e.Type()
		}
	}
	return l
}

// typeOf does not follow a link at the end of the path.
func (d *disk) typeOf(name string) (fs.FileMode, bool) {
	if name == "." {
		return fs.ModeDir, true
	}
	folder, base := ".", name
	if k := strings.LastIndexByte(name, '/'); k >= 0 {
		if folder, base = name[:k], name[k+1:]; d.listings[folder] == nil && d.Kind(folder) != naming.Folder {
			return 0, false
		}
	}
	l := d.listing(folder)
	if l.asked++; (l.asked > listAfter || l.types != nil) && d.read(folder).err == nil {
		mode, ok := l.types[base]
		return mode, ok
	}
	info, err := os.Lstat(d.abs(name))
	if err != nil {
		return 0, false
	}
	return info.Mode().Type(), true
}

// Kind follows links. Pipes, sockets and devices cannot travel, so they are absent.
func (d *disk) Kind(name string) naming.Kind {
	mode, ok := d.typeOf(name)
	if ok && mode == fs.ModeSymlink {
		if info, err := os.Stat(d.abs(name)); err == nil {
			mode = info.Mode().Type()
		}
	}
	switch {
	case ok && mode.IsRegular():
		return naming.File
	case ok && mode.IsDir():
		return naming.Folder
	}
	return naming.Absent
}

func (d *disk) List(folder string) []string {
	if d.Kind(folder) != naming.Folder {
		return nil
	}
	return d.read(folder).names
}

func (d *disk) Head(file string) string { return Head(d.abs(file)) }

// maxScriptBytes is how much of a script is searched for what it uses.
const maxScriptBytes = 256 << 10

// Head returns the start of a file, or nothing if it cannot be read.
func Head(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	text, _ := io.ReadAll(io.LimitReader(f, maxScriptBytes))
	return string(text)
}

func (d *disk) Interpreter(file string) string { return Interpreter(d.abs(file)) }

// Interpreter returns the program that a regular file's "#!" line runs, past any env.
func Interpreter(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	var head [256]byte // as much as Linux reads
	n, _ := io.ReadFull(f, head[:])
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	command, ok := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(command)
	k := slices.IndexFunc(words, func(w string) bool { return path.Base(w) != "env" && w[0] != '-' && !strings.Contains(w, "=") })
	if !ok || k < 0 {
		return ""
	}
	return words[k]
}
