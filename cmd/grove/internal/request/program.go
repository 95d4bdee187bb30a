package request

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
)

// findProgram returns Spec.Program. Links are not resolved: a virtualenv's python
// is a link, and would become the system's.
func findProgram(spec *job.Spec) (string, error) {
	name := spec.Args[0]
	switch {
	case spec.Shell:
		return job.ShellPath, checkShellLine(name, spec.Path)
	case job.NewTemplate(spec).Pattern(name).Varies() && !strings.Contains(name, " "):
		return "", nil
	}
	path, err := exec.LookPath(name)
	switch {
	case filepath.IsLocal(name) && strings.Contains(name, "/") && (err == nil || len(spec.After) > 0 && errors.Is(err, fs.ErrNotExist)):
		return "./" + filepath.ToSlash(filepath.Clean(name)), nil // it travels, or an earlier job builds it
	case err == nil, errors.Is(err, exec.ErrDot):
		return filepath.Abs(path)
	case isFile(name) && len(spec.Delivery.Inputs)+len(spec.Delivery.Outputs) > 0 && slices.Contains(spec.Args, "--"):
		return "", fmt.Errorf("%s is not a program: -i and -o take one word each, so quote a glob to keep it from your shell, as in -o '*.png'", name)
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%s is not executable: use chmod +x, or name its interpreter first", name)
	case strings.ContainsAny(name, " |<>;$="):
		return "", fmt.Errorf("%q: command not found; to run a shell line, add --shell", name)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: command not found: there is no such file; check the path, or build it first", name)
	case errors.Is(err, exec.ErrNotFound):
		return "", notOnPath(name)
	}
	return "", fmt.Errorf("cannot run %s: %w", name, errors.Unwrap(err))
}

func notOnPath(name string) error {
	if _, err := exec.LookPath("./" + name); err == nil {
		return fmt.Errorf("%s: command not found on your PATH; for the one in this directory, write ./%[1]s", name)
	}
	if isFile(name) {
		return fmt.Errorf("%s: command not found on your PATH; to run the file in this directory, name its interpreter first", name)
	}
	return fmt.Errorf("%s: command not found on your PATH; install it, or give its path", name)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// plainCommand matches a line that starts with a command's name or absolute path,
// and not with an assignment, a function's definition or anything that expands.
var plainCommand = lazy.Regexp(`^\s*(\w[\w.+-]*|/[\w./+-]+)(?:[ \t]*(?:$|[\n;&|])|[ \t]+[^ \t(])`)

// checkShellLine catches a mistyped first word, which would fail every task alike.
// A line with || may expect the failure.
func checkShellLine(line, path string) error {
	m := plainCommand().FindStringSubmatch(line)
	if m == nil || strings.Contains(line, "||") {
		return nil
	}
	ask := exec.Command(job.ShellPath, "-c", `command -v "$1"`, "sh", m[1])
	ask.Env = []string{"PATH=" + path}
	if errors.As(ask.Run(), new(*exec.ExitError)) {
		if m[1] == "source" {
			return fmt.Errorf("a shell line runs in %s, which has no `source`: write a dot in its place, or run bash -c 'LINE' without --shell", job.ShellPath)
		}
		return notOnPath(m[1])
	}
	return nil
}
