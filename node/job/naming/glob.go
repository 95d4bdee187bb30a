package naming

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
)

// Globs are path.Match's, with what shells add: [!a], {a,b}, ** for any depth of folders,
// and wildcards that pass over dotfiles.
const (
	anyDepth = "**"
	special  = `*?[\`
)

var escaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// stem returns the text that all of a glob's matches start with, and whether that is all of it.
func stem(glob string) (text string, whole bool) {
	if !strings.ContainsAny(glob, special) {
		return glob, true
	}
	var b strings.Builder
	for k := 0; k < len(glob); k++ {
		switch glob[k] {
		case '*', '?', '[':
			return b.String(), false
		case '\\':
			k = min(k+1, len(glob)-1)
		}
		b.WriteByte(glob[k])
	}
	return b.String(), true
}

func matchName(glob, name string) bool {
	matched, _ := path.Match(glob, name) // a malformed glob matches nothing
	return matched && (!Hidden(name) || Hidden(glob))
}

// expand calls visit for the paths under folder that match a clean relative glob.
func expand(t Tree, folder, glob string, visit func(path string)) {
	first, rest, deeper := strings.Cut(glob, "/")
	reach := func(p string) {
		if deeper {
			expand(t, p, rest, visit)
		} else {
			visit(p)
		}
	}
	start, whole := stem(first)
	if whole {
		if p := join(folder, start); t.Kind(p) != Absent {
			reach(p)
		}
		return
	}
	if first == anyDepth && deeper {
		reach(folder)
		rest = glob
	}
	names := t.List(folder)
	from, _ := slices.BinarySearch(names, start)
	for _, name := range names[from:] {
		if !strings.HasPrefix(name, start) {
			break
		}
		if matchName(first, name) {
			reach(join(folder, name))
		}
	}
}

// matchPath reports whether a glob's parts match a path's, or those of a folder above it.
func matchPath(glob, parts []string) bool {
	// at[k] is whether the glob so far can match parts[:k].
	at := make([]bool, len(parts)+1)
	at[0] = true
	for n, g := range glob {
		if g == anyDepth && n < len(glob)-1 {
			for k, name := range parts {
				at[k+1] = at[k+1] || at[k] && !Hidden(name)
			}
			continue
		}
		for k, name := range slices.Backward(parts) {
			at[k+1] = at[k] && matchName(g, name)
		}
		at[0] = false
	}
	return slices.Contains(at, true)
}

var (
	choicePattern = lazy.Regexp(`\{[^{}]*,[^{}]*\}`)
	negations     = strings.NewReplacer(`\[`, `\[`, "[!", "[^")
)

const maxChoices = 1024

// patterns parses what was given to -i or -o, into one pattern for each of its {a,b} choices.
func patterns(t *job.Template, text string) ([]job.Pattern, error) {
	var done []job.Pattern
	for queue := []string{text}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		choices := choicePattern().FindAllStringIndex(next, -1)
		k := slices.IndexFunc(choices, func(at []int) bool {
			return !strings.HasSuffix(next[:at[0]], `\`) && !t.Pattern(next[at[0]:at[1]]).Varies()
		})
		if k < 0 {
			done = append(done, t.Pattern(negations.Replace(next)))
			continue
		}
		from, to := choices[k][0], choices[k][1]
		for choice := range strings.SplitSeq(next[from+1:to-1], ",") {
			queue = append(queue, next[:from]+choice+next[to:])
		}
		if len(done)+len(queue) > maxChoices {
			return nil, fmt.Errorf("its braces make more than %d choices: use a wildcard", maxChoices)
		}
	}
	for _, p := range done {
		for _, glob := range p.Globs(nil, 1) {
			if _, err := path.Match(glob, ""); err != nil {
				return nil, errors.New(`it is not a valid glob: close each [, or write \[ for the character itself`)
			}
			if path.IsAbs(glob) || outside(path.Clean(glob)) {
				return nil, fmt.Errorf("%s %w", glob, ErrNotHere)
			}
		}
	}
	return done, nil
}

// ErrNotHere is the fault of an -i or -o that leads out of the job's folder.
var ErrNotHere = errors.New("is not a relative path under the current directory: run the job from a folder that holds it, and name it from there")
