//go:build !linux

package workdir

import (
	"io/fs"
	"os"
	"time"
)

// date sets the times of a new file in a folder, and describes it.
func date(in *os.Root, name string, _ *os.File, at time.Time) (fs.FileInfo, error) {
	if err := in.Chtimes(name, at, at); err != nil {
		return nil, err
	}
	return in.Lstat(name)
}

func changeTime(fs.FileInfo) int64 { return 0 }

// stampsWrites is true where only modules run, which can neither map a file nor set its times.
func stampsWrites(string) bool { return true }
