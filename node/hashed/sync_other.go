//go:build !linux

package hashed

import "os"

// StartSync does nothing on this system.
func StartSync(*os.File) {}
