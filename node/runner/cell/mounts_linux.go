package cell

import (
	"errors"
	"fmt"
	"os"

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
}

// enterNamespaces furnishes the namespaces that the node started the cell in.
func (s *Setup) enterNamespaces() error {
	if os.Getpid() != 1 {
		return errors.New("the cell was not given namespaces of its own")
	}
	r := newRoot{Setup: s, at: s.Dir + "/root"}
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"make the cell's root", r.create},
		{"mount the task's folders", r.addPlaces},
		{"mount /dev", r.addDevices},
		{"mount /proc", func() error { return r.mountNew("proc", "/proc", unix.MS_RDONLY|unix.MS_NOEXEC, "") }},
		{"mount the readable folders", r.addReadable},
		{"hide the node's folders", r.hide},
		{"enter the cell's root", r.enter},
		{"bring up the cell's loopback", raiseLoopback},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

func (r newRoot) create() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := r.mountNew("tmpfs", "", 0, "mode=755"); err != nil {
		return err
	}
	// The root lies inside a folder that is about to be mounted inside it.
	return unix.Mount("", r.at, "", unix.MS_UNBINDABLE, "")
}

func (r newRoot) mountNew(kind, path string, flags uintptr, options string) error {
	if err := os.MkdirAll(r.at+path, 0o755); err != nil {
		return err
	}
	return unix.Mount(kind, r.at+path, kind, flags|unix.MS_NOSUID|unix.MS_NODEV, options)
}

func (r newRoot) addPlaces() error {
	inside := r.Places().list()
	for i, dir := range r.placesOnHost().list() {
		if err := r.bind(dir, inside[i], writableMount); err != nil {
			return err
		}
	}
	return nil
}

func (r newRoot) addDevices() error {
	for _, path := range devices {
		if err := r.bind(path, path, deviceMount); err != nil {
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

func (r newRoot) addReadable() error {
	for _, path := range r.readable() {
		err := r.bind(path, path, readOnlyMount)
		// Paths come and go, and some are closed even to the node's user. Only
		// one that every program needs is worth refusing all tasks for.
		if err != nil && path == "/usr" && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// bind shows a file or folder of the host at a path in the cell. It copies a
// symbolic link, and leaves out sockets and named pipes.
func (r newRoot) bind(source, path string, attributes uint64) error {
	info, err := os.Lstat(source)
	if err != nil {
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
		return os.Symlink(linkTarget(source), target)
	default:
		return nil
	}
	if err == nil {
		if err = r.attach(source, target, attributes); err != nil {
			_ = os.Remove(target)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

// attach sets the attributes before it mounts, so a failure exposes nothing.
func (r newRoot) attach(source, target string, attributes uint64) error {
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
	if r.MapRoot && attributes == readOnlyMount {
		// Where a file system cannot do this, tasks read what Nobody can.
		idmap := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: idmapFD}
		if unix.MountSetattr(tree, "", all, idmap) != nil {
			_ = unix.MountSetattr(tree, "", top, idmap)
		}
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func (r newRoot) hide() error {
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

func (r newRoot) enter() error {
	if err := unix.MountSetattr(unix.AT_FDCWD, r.at, 0, &unix.MountAttr{Attr_set: readOnlyMount}); err != nil {
		return err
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
func raiseLoopback() error {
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
