package cell

import (
	"os"
	"slices"
	"strings"
)

const privateMode = 0o700

// RemoveTree removes a file or folder, even if a task took away its permissions.
func RemoveTree(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	unlock(path)
	return os.RemoveAll(path)
}

func unlock(path string) {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return
	}
	_ = os.Chmod(path, privateMode)
	entries, _ := names(path)
	for _, name := range entries {
		unlock(path + "/" + name)
	}
}

// names lists a folder without the cost of sorting it.
func names(dir string) ([]string, error) {
	d, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = d.Close() }()
	return d.Readdirnames(0)
}

// Within reports whether the clean, absolute path is dir or lies below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// WithinAny reports whether path is Within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
