//go:build !linux

package runner

import (
	"errors"
	"os"
)

var errNeedsLinux = errors.New("native tasks need Linux")

func (p *process) start(*os.File) error { return errNeedsLinux }

func isRoot() bool { return false }

func mapRootToNobody() (*os.File, error) { return nil, errNeedsLinux }
