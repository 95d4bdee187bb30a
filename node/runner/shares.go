package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

// maxLinks is how many symbolic links the kernel follows in one path.
const maxLinks = 40

// shares is the owner's shares, found once, so that no task can redirect one.
// Its System holds the links that lead to them.
type shares struct{ cell.Grants }

func findShares(cfg *Config, hidden []string) (s shares, err error) {
	var links []string
	find := func(paths []string) (found []string, err error) {
		for _, path := range paths {
			steps := trail(path)
			if len(steps) == 0 {
				return nil, fmt.Errorf("the share %s does not exist, or is closed to this user", path)
			}
			end := steps[len(steps)-1]
			if cell.WithinAny(end, hidden) {
				return nil, fmt.Errorf("the share %s is inside Grove's home, which no task may see", path)
			}
			found, links = append(found, end), append(links, steps[:len(steps)-1]...)
		}
		return outermost(found), nil
	}
	if s.SharesRW, err = find(cfg.SharesRW); err != nil {
		return s, err
	}
	if s.Shares, err = find(cfg.Shares); err != nil {
		return s, err
	}
	for _, link := range links {
		if cell.WithinAny(link, s.SharesRW) {
			return s, fmt.Errorf("a share leads through the link %s, which tasks could change; share its target instead", link)
		}
	}
	s.Shares = slices.DeleteFunc(s.Shares, func(path string) bool { return cell.WithinAny(path, s.SharesRW) })
	s.System = s.unseen(links)
	return s, nil
}

// outermost sorts paths, and drops those that lie in another.
func outermost(paths []string) (kept []string) {
	slices.Sort(paths)
	for _, path := range paths {
		if !cell.WithinAny(path, kept) {
			kept = append(kept, path)
		}
	}
	return kept
}

func (s *shares) hold(path string) bool {
	return cell.WithinAny(path, s.Shares) || cell.WithinAny(path, s.SharesRW)
}

// unseen returns those of paths that a guest cannot read already.
func (s *shares) unseen(paths []string) []string {
	return outermost(slices.DeleteFunc(paths, func(path string) bool { return s.hold(path) || cell.WithinAny(path, cell.SystemPaths()) }))
}

// trail returns the symbolic links that an absolute path leads through, and then
// where it ends, or nothing if it ends nowhere.
func trail(path string) (steps []string) {
	at, rest := "/", strings.Split(path, "/")
	for len(rest) > 0 && len(steps) <= maxLinks {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		steps, rest = append(steps, next), append(strings.Split(target, "/"), rest...)
	}
	if _, err := os.Lstat(at); err != nil || len(rest) > 0 {
		return nil
	}
	return append(steps, at)
}

// interpreters returns what the shared virtualenvs that a job names take from
// outside the shares.
func (s *shares) interpreters(m *job.Manifest) (paths []string) {
	if len(s.Shares)+len(s.SharesRW) == 0 {
		return nil
	}
	folders := append(filepath.SplitList(m.Path), filepath.Dir(m.Program))
	for _, arg := range m.Args {
		for word := range strings.FieldsSeq(arg) {
			folders = append(folders, filepath.Dir(strings.Trim(word, `"'`)))
		}
	}
	slices.Sort(folders)
	for _, bin := range slices.Compact(folders) {
		if !filepath.IsAbs(bin) || filepath.Base(bin) != "bin" {
			continue
		}
		if steps := trail(filepath.Dir(bin)); len(steps) > 0 && s.hold(steps[len(steps)-1]) {
			env := steps[len(steps)-1]
			paths = append(paths, installation(env+"/bin/python")...)
			if home := baseOf(env); filepath.IsAbs(home) {
				paths = append(paths, installation(home+"/python3")...)
			}
		}
	}
	return paths
}

// baseOf returns the folder of the interpreter that a virtualenv was made from.
func baseOf(env string) string {
	const maxSize = 64 << 10
	file := env + "/pyvenv.cfg"
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return ""
	}
	settings, _ := os.ReadFile(file)
	for line := range strings.Lines(string(settings)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// installation returns a Python interpreter with the links to it and its
// libraries. Whoever can write a share chooses where its links lead, so this
// returns nothing for any other kind of file.
func installation(python string) []string {
	steps := trail(python)
	if len(steps) == 0 {
		return nil
	}
	bin, name := filepath.Split(steps[len(steps)-1])
	lib := filepath.Join(bin, "../lib")
	versions, _ := os.ReadDir(lib)
	isStandard := func(e os.DirEntry) bool {
		_, err := os.Stat(filepath.Join(lib, e.Name(), "os.py"))
		return err == nil
	}
	if filepath.Base(bin) != "bin" || !strings.HasPrefix(name, "py") || !slices.ContainsFunc(versions, isStandard) {
		return nil
	}
	return append(steps, lib)
}
