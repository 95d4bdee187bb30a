package cell

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// systemPaths is all that a guest job may read, where it exists.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/gnu/store",
	"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage",
}

// machineFacts is what a guest job may read of a /proc that also shows the owner's processes.
var machineFacts = []string{
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version",
	"/proc/filesystems", "/proc/sys/vm",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// maxTempEntries bounds the mounts that show the host's /tmp inside the private one.
const maxTempEntries = 1000

// readable lists the host's paths that tasks may read, Hidden aside.
func (s *Setup) readable() []string {
	if !s.Own {
		if s.Mode == Filtered {
			return slices.Concat(systemPaths, machineFacts)
		}
		return systemPaths
	}
	replaced := []string{"/dev"}
	if s.Mode == Namespaced {
		replaced = []string{"/dev", "/proc", "/tmp", "/.cell"}
	}
	paths := slices.DeleteFunc(children("/"), func(p string) bool { return slices.Contains(replaced, p) })
	if s.Mode == Namespaced {
		paths = append(paths, newest(children("/tmp"), maxTempEntries)...)
	}
	return paths
}

// Listed returns the folders whose entries a cell reads when it starts. It does
// not see entries that are added to them later.
func (s *Setup) Listed() []string {
	if !s.Own || s.Mode == Unconfined {
		return nil
	}
	if s.Mode == Namespaced {
		return []string{"/", "/tmp"}
	}
	listed := []string{"/"}
	for _, path := range s.Hidden {
		for dir := parent(path); dir != ""; dir = parent(dir) {
			listed = append(listed, dir)
		}
	}
	return listed
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }

// children returns the paths in a folder, or none if it cannot be listed.
func children(dir string) []string {
	paths, _ := names(dir)
	for i, name := range paths {
		paths[i] = strings.TrimSuffix(dir, "/") + "/" + name
	}
	return paths
}

func newest(paths []string, n int) []string {
	if len(paths) <= n {
		return paths
	}
	changed := make(map[string]int64, len(paths))
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil {
			changed[path] = info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(paths, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	return paths[:n]
}

// linkTarget returns "" for anything but a symbolic link.
func linkTarget(path string) string {
	target, _ := os.Readlink(path)
	return target
}
