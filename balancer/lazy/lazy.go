// Package lazy keeps work out of the program's start, which every command pays for.
// What it shares never changes, so any package may import it, pure ones too.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that gives the pattern, compiled at its first call.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
