package exit

import (
	"errors"
	"strings"
	"syscall"

	"github.com/grovegrid/grove/node/api"
)

var remedies = []struct {
	cause  syscall.Errno
	remedy string
}{
	{syscall.ENOENT, "Check the path; a relative one starts from the current directory."},
	{syscall.ENOTDIR, "Check the path: a part of it is a file where a folder should be."},
	{syscall.EISDIR, "Name a file, not a folder."},
	{syscall.ELOOP, "Repair the symbolic links on that path, or name another."},
	{syscall.ENAMETOOLONG, "Use a shorter name."},
	{syscall.EACCES, "Check the permissions on that path and the folders above it, or name another."},
	{syscall.EROFS, "Name a place that can be written."},
	{syscall.ENOSPC, "Free some space on that disk; `grove rm` deletes old jobs."},
	{syscall.EDQUOT, "Free some of your quota; `grove rm` deletes old jobs."},
	{syscall.EMFILE, "Raise the limit on open files with `ulimit -n`."},
}

// Advice says what to do about an error that ends with the system's words, or that the node did not
// foresee. Any other carries its own advice. It goes by the text, as the node's errors come as text.
func Advice(err error) string {
	for _, r := range remedies {
		if strings.HasSuffix(err.Error(), r.cause.Error()) {
			return r.remedy
		}
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Kind == api.Failed {
		return "Try again. If it fails again, run `grove doctor` and read the node's log."
	}
	return ""
}
