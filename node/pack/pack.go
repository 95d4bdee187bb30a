// Package pack is the stream in which the files that a task made travel: a line
// that gives the version, then a tar archive of files, folders and symbolic
// links. It may import node/hashed.
//
// A pack may come from any peer. A Reader passes on only entries whose paths are
// local, distinct and in order, with none below a file or a link.
package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const header = "grove pack 1\n"

// The limits of a pack.
const (
	MaxEntries = 1_000_000
	MaxPath    = 4095     // bytes in a path or a link's target
	MaxNames   = 64 << 20 // bytes in all paths and targets
)

// ErrInvalid marks a pack, or an entry, that breaks the format's rules.
var ErrInvalid = errors.New("invalid pack of files")

// Entry is a file, a folder or a symbolic link. The folders above an entry need
// none of their own.
type Entry struct {
	Path string      // relative, with slashes; any bytes but NUL
	Mode fs.FileMode // permissions, with fs.ModeDir or fs.ModeSymlink
	Size int64       // of a file
	Link string      // a link's target, which may lead anywhere
}

// Compare orders paths as a walk of sorted folders meets them, which is the
// order of a pack.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

// Local reports whether a path is clean, relative, and leads below its folder.
func Local(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return len(name) <= MaxPath && !strings.Contains(name, "\x00")
}

// Escapes reports whether e is a link that may lead out of its folder. A target
// that steps back after it has stepped down counts, since that step may be a link.
func (e *Entry) Escapes() bool {
	if e.Mode.Type() != fs.ModeSymlink {
		return false
	}
	parts := slices.DeleteFunc(strings.Split(e.Link, "/"), func(part string) bool { return part == "" || part == "." })
	for up := strings.Count(e.Path, "/"); up > 0 && len(parts) > 0 && parts[0] == ".."; up-- {
		parts = parts[1:]
	}
	return path.IsAbs(e.Link) || slices.Contains(parts, "..")
}

// sequence holds writers and readers to the same rules.
type sequence struct {
	last           Entry
	entries, names int
}

func (s *sequence) admit(e Entry) error {
	s.entries++
	s.names += len(e.Path) + len(e.Link)
	var fault string
	switch kind := e.Mode &^ fs.ModePerm; {
	case s.entries > MaxEntries:
		return fmt.Errorf("%w: it has more than %d entries", ErrInvalid, MaxEntries)
	case s.names > MaxNames:
		return fmt.Errorf("%w: its names take more than %d MiB", ErrInvalid, MaxNames>>20)
	case len(e.Path) > MaxPath || len(e.Link) > MaxPath:
		fault = "is too long"
	case !Local(e.Path):
		fault = "is not a path inside the folder"
	case kind != 0 && kind != fs.ModeDir && kind != fs.ModeSymlink:
		fault = "is not a plain file, a folder or a link"
	case e.Size < 0 || kind != 0 && e.Size != 0:
		fault = "has an impossible size"
	case (kind == fs.ModeSymlink) != (e.Link != "") || strings.Contains(e.Link, "\x00"):
		fault = "has an impossible target"
	case Compare(s.last.Path, e.Path) >= 0:
		fault = "is repeated or out of order"
	case !s.last.Mode.IsDir() && strings.HasPrefix(e.Path, s.last.Path+"/"):
		fault = "lies below a file or a link"
	default:
		s.last = e
		return nil
	}
	return fmt.Errorf("%w: %.200q %s", ErrInvalid, e.Path, fault)
}
