package cell

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// hardwareFacts is where programs look for network cards and GPUs.
var hardwareFacts = []string{"/sys/bus", "/sys/class", "/sys/dev", "/sys/devices", "/sys/module"}

// machineFacts is what a guest job may read of a /proc that also shows the owner's processes.
var machineFacts = []string{
	"/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime", "/proc/version",
	"/proc/filesystems", "/proc/sys/vm", "/proc/sys/net/core", "/proc/sys/kernel/random",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// privateFolders are writable in a namespaced cell, and may yet show entries of the host's.
var privateFolders = []string{"/tmp", "/dev/shm"}

// maxTempEntries bounds the mounts that show the host's /tmp inside the private one.
const maxTempEntries = 1000

// readable lists the host's paths that tasks may read, Hidden and shares aside.
func (s *Setup) readable() []string {
	if !s.Own {
		paths := append(SystemPaths(), s.System...)
		if s.Net || s.Managed || len(s.Devices) > 0 {
			paths = append(paths, hardwareFacts...)
		}
		if s.Mode == Filtered {
			paths = append(paths, machineFacts...)
		}
		return paths
	}
	return s.spread("/")
}

// shared lists the paths to show for some shares.
func (s *Setup) shared(shares []string) (paths []string) {
	for _, share := range shares {
		paths = append(paths, s.spread(share)...)
	}
	return paths
}

// spread returns a path or, where the cell has a folder of its own, what is in it.
func (s *Setup) spread(path string) []string {
	if s.Mode == Namespaced && slices.Contains(privateFolders, path) {
		return newest(children(path), maxTempEntries)
	}
	if path != "/" {
		return []string{path}
	}
	replaced := []string{"/dev"}
	if s.Mode == Namespaced {
		replaced = []string{"/dev", "/proc", "/tmp", "/.cell"}
	}
	paths := slices.DeleteFunc(children("/"), func(p string) bool { return slices.Contains(replaced, p) })
	if s.Mode == Namespaced {
		paths = append(paths, s.spread("/tmp")...)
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
