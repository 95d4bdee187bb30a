package cell

import (
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// settle is longer than a step of the clock that stamps files.
const settle = 20 * time.Millisecond

// scratch is a folder that tasks may write. Making a new one for each task
// would cost a third of the rate, so it is restored instead.
type scratch struct {
	path  string
	inode uint64
	fd    int // of that inode, whose change time also moves if it is renamed or removed
	// fixtures are the entries that the cell put there, each with its target if it is a link.
	fixtures map[string]string
	// clean is the folder's change time when it was last known to be as new,
	// or zero if a further change might not have moved that time.
	clean unix.Timespec
}

func newScratch(path string) (*scratch, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return nil, err
	}
	entries, err := names(path)
	d := &scratch{path: path, inode: st.Ino, fd: fd, fixtures: map[string]string{}}
	for _, name := range entries {
		d.fixtures[name] = linkTarget(path + "/" + name)
	}
	return d, err
}

// restore makes the folder as new. No task may be running.
func (d *scratch) restore() (err error) {
	if !d.asNew() {
		aside(func() { err = d.empty() })
	}
	return err
}

// asNew takes one system call while the folder stays so.
func (d *scratch) asNew() bool {
	var st unix.Stat_t
	if unix.Fstat(d.fd, &st) == nil && st.Ctim == d.clean {
		return true
	}
	d.clean = unix.Timespec{}
	if unix.Lstat(d.path, &st) != nil || st.Ino != d.inode || !d.untouched(&st) {
		return false
	}
	// A file system that keeps whole seconds is checked in full every time.
	if st.Ctim.Nsec != 0 && time.Since(time.Unix(st.Ctim.Unix())) > settle {
		d.clean = st.Ctim
	}
	return true
}

func (d *scratch) untouched(st *unix.Stat_t) bool {
	if st.Mode&0o7777 != privateMode || len(d.attributes()) > 0 {
		return false
	}
	entries, err := names(d.path)
	if err != nil || len(entries) != len(d.fixtures) {
		return false
	}
	for _, name := range entries {
		if !d.isFixture(name) {
			return false
		}
	}
	return true
}

// isFixture looks again only at links: a mount point cannot be replaced.
func (d *scratch) isFixture(name string) bool {
	target, ok := d.fixtures[name]
	return ok && (target == "" || target == linkTarget(d.path+"/"+name))
}

// reset undoes changes to the folder itself.
func (d *scratch) reset() error {
	var st unix.Stat_t
	if unix.Lstat(d.path, &st) != nil || st.Ino != d.inode {
		return errors.New(d.path + " was replaced")
	}
	if err := unix.Chmod(d.path, privateMode); err != nil {
		return err
	}
	for _, name := range d.attributes() {
		if err := unix.Removexattr(d.path, name); err != nil {
			return err
		}
	}
	return nil
}

func (d *scratch) empty() error {
	if err := d.reset(); err != nil {
		return err
	}
	entries, err := names(d.path)
	kept := 0
	for _, name := range entries {
		if d.isFixture(name) {
			kept++
		} else if err := RemoveTree(d.path + "/" + name); err != nil {
			return err
		}
	}
	if err == nil && kept != len(d.fixtures) {
		return errors.New("a link in " + d.path + " was removed")
	}
	return err
}

// attributes lists the folder's extended attributes of the kinds that a task can set.
func (d *scratch) attributes() (found []string) {
	size, _ := unix.Listxattr(d.path, nil)
	if size <= 0 {
		return nil
	}
	all := make([]byte, size)
	size, _ = unix.Listxattr(d.path, all)
	for name := range strings.SplitSeq(string(all[:max(size, 0)]), "\x00") {
		if strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl") {
			found = append(found, name)
		}
	}
	return found
}
