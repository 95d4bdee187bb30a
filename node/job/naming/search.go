package naming

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/node/job"
)

// A search fills one word a piece at a time, and gives up on a start that no path has.
// So its cost follows the values and the files, not the number of tasks.
type search struct {
	tree   Tree
	pieces []job.Piece
	wild   bool // the word is a glob
	// visit is given each filled word, or its start if that rules out every relative path.
	visit func(word string, whole bool, tasks choice)
}

// A choice stands for the tasks that have certain values on some of the axes.
type choice struct {
	first job.Index // the lowest of them
	fixed []axis
}

type axis struct{ stride, count int }

var everyTask = choice{first: 1}

func (s *search) from(k int, start string, c choice) {
	if k == len(s.pieces) {
		s.visit(start, true, c)
		return
	}
	p := &s.pieces[k]
	if p.Count == 0 {
		s.from(k+1, start+p.Text, c)
		return
	}
	fill := func(c choice) {
		value := p.Value(c.first)
		if s.wild {
			value = escaper.Replace(value)
		}
		s.from(k+1, start+value, c)
	}
	a := axis{p.Stride, p.Count}
	if slices.ContainsFunc(c.fixed, func(fixed axis) bool { return fixed.settles(a) }) {
		fill(c)
		return
	}
	var names []string
	absolute := path.IsAbs(start)
	if !absolute && (start != "" || p.Step != 0) {
		if names = s.starting(start); len(names) == 0 {
			s.visit(start, false, c)
			return
		}
	}
	if absolute && (p.Step != 0 || len(c.fixed) > 0) {
		s.visit(start, false, c)
		return
	}
	// The index settles every axis, so it takes their place.
	before, fixed := c, append(slices.Clip(c.fixed), a)
	if slices.ContainsFunc(c.fixed, a.settles) {
		c, fixed = everyTask, []axis{a}
	}
	try := func(at int) {
		if next := (choice{c.first + job.Index(at*a.stride), fixed}); before.has(next.first) {
			fill(next)
		}
	}
	if p.Step == 0 || p.Count <= 4*len(names) {
		for at := range p.Count {
			try(at)
		}
		return
	}
	for _, at := range numbersIn(names, p) {
		try(at)
	}
}

// settles reports whether a task's place on a decides its place on b.
func (a axis) settles(b axis) bool {
	return a.stride <= b.stride && a.stride*a.count >= b.stride*b.count
}

func (a axis) place(i job.Index) int { return int(i-1) / a.stride % a.count }

func (c choice) has(i job.Index) bool {
	return !slices.ContainsFunc(c.fixed, func(a axis) bool { return a.place(i) != a.place(c.first) })
}

// starting returns the last names of the paths that start with some text.
func (s *search) starting(start string) (names []string) {
	folder, name := path.Split(start)
	if folder = path.Clean(folder); outside(folder) {
		return nil
	}
	if s.wild {
		if !strings.HasSuffix(name, "*") {
			name += "*"
		}
		expand(s.tree, ".", join(folder, name), func(p string) { names = append(names, path.Base(p)) })
		return names
	}
	names = s.tree.List(folder)
	from, _ := slices.BinarySearch(names, name)
	names = names[from:]
	to, _ := slices.BinarySearchFunc(names, name, func(other, name string) int {
		if strings.HasPrefix(other, name) {
			return -1
		}
		return 1
	})
	return names[:to]
}

// numbersIn returns the places, rising, of those of a piece's numbers that are in any of the names.
func numbersIn(names []string, p *job.Piece) (places []int) {
	for _, name := range names {
		for from := range len(name) {
			for to := from + 1; to <= len(name); to++ {
				if c := name[to-1]; c == '-' && to == from+1 {
					continue
				} else if c < '0' || c > '9' {
					break
				}
				n, err := strconv.ParseInt(name[from:to], 10, 64)
				if err != nil {
					break
				}
				// The difference is right even if it overflows an int64.
				if steps := uint64(n - p.First); n >= p.First && steps%uint64(p.Step) == 0 && steps/uint64(p.Step) < uint64(p.Count) {
					places = append(places, int(steps/uint64(p.Step)))
				}
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// ranges calls visit for the tasks of c, in rising order, until that returns false.
func (c choice) ranges(total int, visit func(job.Range) bool) {
	fixed := c.fixed
	if len(fixed) > 1 {
		fixed = slices.SortedFunc(slices.Values(fixed), func(a, b axis) int { return b.stride - a.stride })
	}
	c.within(fixed, 0, total, visit)
}

func (c choice) within(fixed []axis, offset, size int, visit func(job.Range) bool) bool {
	if len(fixed) == 0 {
		return visit(job.Range{First: job.Index(offset + 1), Last: job.Index(offset + size)})
	}
	a := fixed[0]
	if a.count == 1 {
		return c.within(fixed[1:], offset, size, visit)
	}
	for at := a.place(c.first) * a.stride; at < size; at += a.stride * a.count {
		if !c.within(fixed[1:], offset+at, a.stride, visit) {
			return false
		}
	}
	return true
}
