package cell

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock is called directly because only one thread is to be restricted.

// The versions of Landlock that brought what cells use.
const (
	landlockRename   = 2 // before it, a confined task cannot move a file between folders
	landlockTruncate = 3
	landlockIoctl    = 5
	landlockScopes   = 6
	landlockSockets  = 9
)

const (
	accessResolveUnix = 1 << 16

	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// accessAll is every right to files up to truncating them.
	accessAll = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// accessFile is the rights that mean something for a file that is not a folder.
	accessFile = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
)

// ruleset is a Landlock ruleset. A nil one restricts nothing.
type ruleset struct {
	fd      uintptr
	handled uint64
}

func (s *Setup) landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	if s.MaxLandlock > 0 {
		return min(int(version), s.MaxLandlock)
	}
	return int(version)
}

func newRuleset(version int) (*ruleset, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: accessAll}
	if version < landlockTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= landlockIoctl {
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if version >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if version >= landlockSockets {
		// It is never granted: sockets that the task itself made do not need it.
		attr.Handled_access_fs |= accessResolveUnix
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, errno
	}
	return &ruleset{fd: fd, handled: attr.Handled_access_fs}, nil
}

func (s *Setup) landlockRules(version int, writable []string) (*ruleset, error) {
	if version < landlockRename {
		return nil, nil // the mounts do the work
	}
	r, err := newRuleset(version)
	if err != nil {
		return nil, err
	}
	for _, path := range writable {
		if err := r.allow(path, accessAll); err != nil {
			return nil, err
		}
	}
	for _, path := range slices.Concat(devices, s.Devices) {
		if err := r.allow(path, accessFile); err != nil {
			return nil, err
		}
	}
	if s.Module {
		if err := r.allowExecutable(); err != nil {
			return nil, err
		}
	}
	if s.servesGPU() { // CUDA names its threads there
		if err := r.allow("/proc", accessFile); err != nil {
			return nil, err
		}
	}
	if s.Mode == Namespaced {
		for _, path := range s.shared(s.SharesRW) {
			r.allowAround(path, nil, accessAll)
		}
		return r, r.allow("/", accessRead)
	}
	for _, path := range append(s.readable(), s.shared(s.Shares)...) {
		r.allowAround(path, s.Hidden, accessRead)
	}
	for _, path := range s.shared(s.SharesRW) {
		r.allowAround(path, s.Hidden, accessAll)
	}
	return r, nil
}

// allowAround lets tasks use a path except for the hidden folders in it.
// Landlock has no exceptions, so that means allowing everything beside them.
func (r *ruleset) allowAround(path string, hidden []string, access uint64) {
	switch {
	case WithinAny(path, hidden):
	case slices.ContainsFunc(hidden, func(h string) bool { return Within(h, path) }):
		inside := children(path)
		for _, h := range hidden { // a folder may be closed to listing and open to passing
			for ; h != ""; h = parent(h) {
				if parent(h) == path && !slices.Contains(inside, h) {
					inside = append(inside, h)
				}
			}
		}
		for _, child := range inside {
			r.allowAround(child, hidden, access)
		}
	default:
		_ = r.allow(path, access) // what is missing or closed stays unreadable
	}
}

func (r *ruleset) allow(path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer func() { _ = unix.Close(fd) }()
	return r.allowOpened(fd, path, access)
}

func (r *ruleset) allowOpened(fd int, path string, access uint64) error {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if st.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= accessFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("%s: %w", path, errno)
	}
	return nil
}

// enforce restricts the calling thread.
func (r *ruleset) enforce() error {
	if r == nil {
		return nil
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0); errno != 0 {
		return errno
	}
	return unix.Close(int(r.fd))
}
