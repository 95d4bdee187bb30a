// Package catalog lists the input files of a job, and says which tasks get which.
// A catalog travels as a blob whose hash the job's manifest names. Every Catalog
// is valid: making its entries in order, inside an empty folder, touches nothing
// outside it. The package is pure, and may import node/job and balancer.
package catalog

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// The limits of a catalog.
const (
	MaxEntries   = 1_000_000
	MaxPathBytes = 1024      // of a path, or of a link's target
	MaxRanges    = 4_000_000 // of consecutive tasks, over all distinct sets of tasks
	MaxFileBytes = 1 << 42
	MaxContent   = 1 << 46   // all files together
	MaxBytes     = 128 << 20 // of the encoded catalog
)

// Kind is a kind of entry. The numbers are stored.
type Kind uint8

// The kinds. A Folder need only be listed if it may be empty.
const (
	File Kind = iota
	Folder
	Link
)

// Entry is one thing in a task's folder.
type Entry struct {
	Path   string // clean and relative, with slashes; not always UTF-8
	Kind   Kind
	Mode   fs.FileMode // of a File: only permission bits
	Size   int64       // of a File
	Hash   job.Hash    // of a File
	Target string      // of a Link
	// Modified is a File's modification time in Unix nanoseconds, or 0 if it has none of its own.
	Modified int64
	// Tasks get the entry; empty means every task. Entries may share one Set.
	Tasks job.Set
}

// Catalog is immutable, and safe for concurrent use.
type Catalog struct {
	entries []Entry
	base    job.Hash
	hash    job.Hash
	size    int64
	groups  []group
	common  []int32 // the entries that every task gets
	spans   spans
}

// New makes the catalog of a job with that many tasks. It takes over entries,
// which may be in any order. A path that comes several times is as the last of
// them has it, and goes to the tasks of them all.
func New(entries []Entry, total int) (*Catalog, error) { return build(entries, total, job.Hash{}) }

// With returns a catalog that has more entries, which override those of the same
// path. Its Base is c.
func (c *Catalog) With(more []Entry, total int) (*Catalog, error) {
	return build(slices.Concat(c.entries, more), total, c.hash)
}

func build(entries []Entry, total int, base job.Hash) (*Catalog, error) {
	slices.SortStableFunc(entries, func(a, b Entry) int { return comparePaths(a.Path, b.Path) })
	merged := entries[:0]
	for k := 0; k < len(entries); {
		e, end := entries[k], k+1
		for end < len(entries) && entries[end].Path == e.Path {
			end++
		}
		if end > k+1 {
			e = entries[end-1]
			e.Tasks = readers(len(entries[k:end]), func(i int) job.Set { return entries[k+i].Tasks })
		}
		if len(e.Tasks) == 1 && e.Tasks.Len() == total {
			e.Tasks = nil
		}
		if e.Mode &= fs.ModePerm; e.Kind != File {
			e.Mode, e.Size, e.Hash, e.Modified = 0, 0, job.Hash{}, 0
		}
		e.Modified = max(e.Modified, 0)
		merged, k = append(merged, e), end
	}
	c := &Catalog{entries: merged, base: base}
	if err := c.prepare(total); err != nil {
		return nil, err
	}
	return c, c.name(c.Encode())
}

// readers returns the union of n sets, of which an empty one means every task.
func readers(n int, set func(int) job.Set) job.Set {
	var ranges job.Set
	for k := range n {
		if set(k).Empty() {
			return nil
		}
		ranges = append(ranges, set(k)...)
	}
	slices.SortFunc(ranges, byFirst)
	union := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &union[len(union)-1]; r.First <= last.Last+1 {
			last.Last = max(last.Last, r.Last)
		} else {
			union = append(union, r)
		}
	}
	return slices.Clone(union)
}

func (c *Catalog) name(encoded []byte) error {
	if len(encoded) > MaxBytes {
		return fmt.Errorf("the list of inputs takes more than %d MiB, the limit for one job: split the job, or pack its files into archives", MaxBytes>>20)
	}
	c.hash, c.size = sha256.Sum256(encoded), int64(len(encoded))
	return nil
}

// Entries returns them all, each folder just before what is in it. The caller must not change them.
func (c *Catalog) Entries() []Entry { return c.entries }

// Hash names the encoded catalog.
func (c *Catalog) Hash() job.Hash { return c.hash }

// Size is that of the encoded catalog.
func (c *Catalog) Size() int64 { return c.size }

// Base names the catalog as it was submitted, before With added to it.
func (c *Catalog) Base() job.Hash {
	if c.base == (job.Hash{}) {
		return c.hash
	}
	return c.base
}

// comparePaths sorts a slash before every other byte, so that what lies under a
// path comes right after it.
func comparePaths(a, b string) int {
	k := sharedPrefix(a, b)
	switch {
	case k == len(a) || k == len(b):
		return len(a) - len(b)
	case a[k] == '/':
		return -1
	case b[k] == '/':
		return 1
	}
	return int(a[k]) - int(b[k])
}

func sharedPrefix(a, b string) (k int) {
	for k < len(a) && k < len(b) && a[k] == b[k] {
		k++
	}
	return k
}

// prepare checks the entries, and indexes them by task.
func (c *Catalog) prepare(total int) error {
	if len(c.entries) > MaxEntries {
		return fmt.Errorf("the inputs are %d files, and the limit for one job is %d: split the job, or pack its files into archives", len(c.entries), MaxEntries)
	}
	var content int64
	for k := range c.entries {
		e := &c.entries[k]
		if err := e.Check(); err != nil {
			return err
		}
		if content += e.Size; content > MaxContent {
			return fmt.Errorf("the inputs take more than %d TiB, the limit for one job: read them from a --share", MaxContent>>40)
		}
		if k == 0 {
			continue
		}
		before := &c.entries[k-1]
		if comparePaths(before.Path, e.Path) >= 0 {
			return fmt.Errorf("the input %q is listed out of order", e.Path)
		}
		if before.Kind != Folder && job.Under(e.Path, before.Path) {
			return fmt.Errorf("the input %q lies under %q, which is not a folder", e.Path, before.Path)
		}
	}
	return c.index(total)
}

// Check says why no catalog can hold e.
func (e *Entry) Check() error {
	switch {
	case len(e.Path) > MaxPathBytes || len(e.Target) > MaxPathBytes:
		return fmt.Errorf("the path of the input %.60q... is longer than the limit of %d bytes", e.Path, MaxPathBytes)
	case !descends(e.Path):
		return fmt.Errorf("the input %q is not a plain path inside the task's folder", e.Path)
	case e.Kind > Link || e.Mode&^fs.ModePerm != 0 || (e.Kind != Link && e.Target != ""):
		return fmt.Errorf("the input %q is not a file, a folder or a link", e.Path)
	case e.Size < 0 || e.Size > MaxFileBytes:
		return fmt.Errorf("the input %q is larger than the limit of %d TiB: read it from a --share", e.Path, MaxFileBytes>>40)
	case e.Kind == Link && !LinkStaysInside(e.Path, e.Target):
		return fmt.Errorf("the link %q leads to %q, which may be outside the task's folder", e.Path, e.Target)
	}
	return nil
}

func descends(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || name == ".." || strings.IndexByte(name, 0) >= 0 {
			return false
		}
	}
	return true
}

// LinkStaysInside reports whether a link at path is sure to lead to a place in the
// same tree. A target may climb only at its start: a ".." after a name, which may
// itself be a link, could lead anywhere.
func LinkStaysInside(path, target string) bool {
	if target == "" || target[0] == '/' || strings.IndexByte(target, 0) >= 0 {
		return false
	}
	height := strings.Count(path, "/")
	for name := range strings.SplitSeq(target, "/") {
		switch name {
		case "", ".":
		case "..":
			if height--; height < 0 {
				return false
			}
		default:
			height = 0
		}
	}
	return true
}
