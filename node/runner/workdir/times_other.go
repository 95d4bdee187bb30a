//go:build !linux

package workdir

import "io/fs"

func changeTime(fs.FileInfo) int64 { return 0 }

// stampsWrites is true where only modules run, which can neither map a file nor set its times.
func stampsWrites(string) bool { return true }
