package cell

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	writableMount = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyMount = writableMount | unix.MOUNT_ATTR_RDONLY
	deviceMount   = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// newRoot is the file tree of a cell while it is being built.
type newRoot struct {
	*Setup
	at string
	// sealed are the mounts that the cell furnishes, and then makes read-only.
	sealed []string
}

// enterNamespaces furnishes the namespaces that the node started the cell in.
func (s *Setup) enterNamespaces() error {
	if os.Getpid() != 1 {
		return errors.New("the cell was not given namespaces of its own")
	}
	r := &newRoot{Setup: s, at: s.Dir + "/root", sealed: []string{""}}
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"make the cell's root", r.create},
		{"mount the task's folders", r.addPlaces},
		{"mount /dev", r.addDevices},
		{"mount /proc", r.addProc},
		{"mount the readable folders", r.addReadable},
		{"mount the shares", r.addShares},
		{"hide the node's folders", r.hide},
		{"enter the cell's root", r.enter},
		{"bring up the cell's loopback", r.raiseLoopback},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

func (r *newRoot) create() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := r.mountNew("tmpfs", "", 0, "mode=755"); err != nil {
		return err
	}
	// The root lies inside a folder that is about to be mounted inside it.
	return unix.Mount("", r.at, "", unix.MS_UNBINDABLE, "")
}

func (r *newRoot) mountNew(kind, path string, flags uintptr, options string) error {
	if err := os.MkdirAll(r.at+path, 0o755); err != nil {
		return err
	}
	return unix.Mount(kind, r.at+path, kind, flags|unix.MS_NOSUID|unix.MS_NODEV, options)
}

func (r *newRoot) addPlaces() error {
	inside := r.Places().list()
	for i, dir := range r.PlacesOnHost().list() {
		if err := r.bind(dir, inside[i], writableMount, false); err != nil {
			return err
		}
	}
	return nil
}

func (r *newRoot) addDevices() error {
	for _, path := range slices.Concat(devices, r.Devices) {
		if err := r.bind(path, path, deviceMount, false); err != nil {
			return err
		}
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		if err := os.Symlink("/proc/self/fd"+target, r.at+"/dev/"+name); err != nil {
			return err
		}
	}
	options := "mode=700"
	if r.AsNobody {
		options += fmt.Sprintf(",uid=%d,gid=%d", Nobody, Nobody)
	}
	return r.mountNew("tmpfs", "/dev/shm", 0, options)
}

func (r *newRoot) addProc() error {
	var flags uintptr = unix.MS_NOEXEC
	if !r.servesGPU() {
		flags |= unix.MS_RDONLY
	}
	return r.mountNew("proc", "/proc", flags, "")
}

func (r *newRoot) addReadable() error {
	for _, path := range r.readable() {
		err := r.bind(path, path, readOnlyMount, r.Own)
		// Paths come and go, and some are closed even to the node's user. Only
		// one that every program needs is worth refusing all tasks for.
		if err != nil && path == "/usr" && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (r *newRoot) addShares() error {
	for _, path := range r.shared(r.Shares) {
		_ = r.bind(path, path, readOnlyMount, true) // like any readable path, it may be gone
	}
	for _, path := range r.shared(r.SharesRW) {
		if err := r.bind(path, path, writableMount, true); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		for _, hidden := range r.Hidden {
			if err := r.pin(path, parent(hidden)); err != nil {
				return err
			}
		}
	}
	return nil
}

// pin makes a mount point of each folder from a share down to dir. A task then
// cannot rename one, and so move a hidden folder to where the next cell shows it.
func (r *newRoot) pin(share, dir string) error {
	if dir == share || !Within(dir, share) {
		return nil
	}
	if err := r.pin(share, parent(dir)); err != nil {
		return err
	}
	return r.bind(dir, dir, writableMount, true)
}

// shelter mounts a folder that is about to be made in a private one on the way to
// path. A task could rename a plain folder, and then the cell would take it for
// the task's and empty it, with the mounts in it.
func (r *newRoot) shelter(path string) error {
	for _, private := range privateFolders {
		rest, inside := strings.CutPrefix(path, private+"/")
		if name, _, deeper := strings.Cut(rest, "/"); inside && deeper {
			top := private + "/" + name
			if _, err := os.Lstat(r.at + top); err != nil {
				r.sealed = append(r.sealed, top)
				return r.mountNew("tmpfs", top, 0, "mode=755")
			}
		}
	}
	return nil
}

// bind shows a file or folder of the host at a path in the cell. It copies a
// symbolic link, and leaves out sockets and named pipes. With asOwner, the task
// has the rights of the node's user there, even if that is root.
func (r *newRoot) bind(source, path string, attributes uint64, asOwner bool) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if err := r.shelter(path); err != nil {
		return err
	}
	target := r.at + path
	if err := os.MkdirAll(parent(target), 0o755); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		err = unix.Mkdir(target, 0o755)
	case info.Mode().IsRegular() || attributes == deviceMount:
		err = unix.Mknod(target, unix.S_IFREG|0o644, 0)
	case info.Mode()&os.ModeSymlink != 0:
		if err = os.Symlink(linkTarget(source), target); errors.Is(err, os.ErrExist) {
			return nil
		}
		return err
	default:
		return nil
	}
	if made := err == nil; made || err == unix.EEXIST {
		if err = r.attach(source, target, attributes, asOwner); err != nil && made {
			_ = os.Remove(target)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// attach sets the attributes before it mounts, so a failure exposes nothing.
func (r *newRoot) attach(source, target string, attributes uint64, asOwner bool) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source,
		unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(tree) }()
	const top, all = unix.AT_EMPTY_PATH, unix.AT_EMPTY_PATH | unix.AT_RECURSIVE
	if err := unix.MountSetattr(tree, "", all, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	if r.MapRoot && asOwner {
		// Where a file system cannot do this, tasks read what Nobody can.
		idmap := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: idmapFD}
		if unix.MountSetattr(tree, "", all, idmap) != nil {
			_ = unix.MountSetattr(tree, "", top, idmap)
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (r *newRoot) hide() error {
	for _, path := range r.Hidden {
		if _, err := os.Lstat(r.at + path); errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err := r.mountNew("tmpfs", path, unix.MS_RDONLY, "mode=0"); err != nil {
			return err
		}
	}
	return nil
}

func (r *newRoot) enter() error {
	for _, path := range r.sealed {
		if err := unix.MountSetattr(unix.AT_FDCWD, r.at+path, 0, &unix.MountAttr{Attr_set: readOnlyMount}); err != nil {
			return err
		}
	}
	if err := os.Chdir(r.at); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH) // the host's tree, which now lies on top
}

// raiseLoopback lets the processes of a task talk to each other over localhost.
func (s *Setup) raiseLoopback() error {
	if s.Net {
		return nil
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
