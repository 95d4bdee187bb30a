package job

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

const universe = 60

// model is the plainest thing that does what a Set does.
type model map[Index]bool

func (m model) sorted() []Index { return slices.Sorted(maps.Keys(m)) }

func drawSet(t *rapid.T) (Set, model) {
	var s Set
	m := model{}
	for range rapid.IntRange(0, 6).Draw(t, "ranges") {
		first := rapid.IntRange(1, universe).Draw(t, "first")
		last := min(first+rapid.IntRange(-1, 12).Draw(t, "length"), universe)
		s.Add(Span(Index(first), Index(last)))
		for i := first; i <= last; i++ {
			m[Index(i)] = true
		}
	}
	if rapid.Bool().Draw(t, "scattered") { // past fewRanges
		first, step := rapid.IntRange(1, universe/2).Draw(t, "from"), rapid.IntRange(2, 4).Draw(t, "step")
		for i, last := first, rapid.IntRange(first, universe).Draw(t, "to"); i <= last; i += step {
			s.Insert(Index(i))
			m[Index(i)] = true
		}
	}
	return s, m
}

func agree(t *rapid.T, s Set, m model) {
	t.Helper()
	if got := slices.Collect(s.All()); !slices.Equal(got, m.sorted()) {
		t.Fatalf("the set is %v, want %v", s, m.sorted())
	}
	if !s.Valid(universe) || s.Len() != len(m) || s.Empty() != (len(m) == 0) {
		t.Fatalf("%v: valid %v, length %d, empty %v", s, s.Valid(universe), s.Len(), s.Empty())
	}
	for i := range Index(universe + 2) {
		if s.Has(i) != m[i] {
			t.Fatalf("%v: Has(%d) = %v", s, i, s.Has(i))
		}
	}
}

func TestSetChangesAsAMapWould(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		s, m := drawSet(t)
		original, before := s.Clone(), maps.Clone(m)
		index := func(t *rapid.T) Index { return Index(rapid.IntRange(1, universe).Draw(t, "index")) }
		t.Repeat(map[string]func(*rapid.T){
			"insert": func(t *rapid.T) {
				i := index(t)
				s.Insert(i)
				m[i] = true
			},
			"delete": func(t *rapid.T) {
				i := index(t)
				if s.Delete(i) != m[i] {
					t.Fatalf("Delete(%d) = %v", i, !m[i])
				}
				delete(m, i)
			},
			"add": func(t *rapid.T) {
				other, n := drawSet(t)
				s.Add(other)
				maps.Copy(m, n)
				agree(t, other, n)
			},
			"remove": func(t *rapid.T) {
				other, n := drawSet(t)
				s.Remove(other)
				maps.DeleteFunc(m, func(i Index, _ bool) bool { return n[i] })
				agree(t, other, n)
			},
			"take": func(t *rapid.T) {
				n, lowest := rapid.IntRange(0, 20).Draw(t, "n"), model{}
				for _, i := range m.sorted()[:min(n, len(m))] {
					lowest[i] = true
					delete(m, i)
				}
				agree(t, s.Take(n), lowest)
			},
			"": func(t *rapid.T) { agree(t, s, m) },
		})
		agree(t, original, before)
	})
}

func TestAndAndWithoutSplitASet(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		a, inA := drawSet(t)
		b, inB := drawSet(t)
		both, rest := model{}, model{}
		for i := range inA {
			if inB[i] {
				both[i] = true
			} else {
				rest[i] = true
			}
		}
		agree(t, a.And(b), both)
		agree(t, b.And(a), both)
		agree(t, a.Without(b), rest)
		agree(t, a, inA)
		agree(t, b, inB)
	})
}

func TestMalformedSetsAreInvalid(t *testing.T) {
	for _, s := range []Set{{{0, 1}}, {{3, 2}}, {{1, 11}}, {{1, 2}, {3, 4}}, {{1, 5}, {4, 7}}, {{6, 7}, {1, 2}}} {
		if s.Valid(10) {
			t.Errorf("%v is valid", []Range(s))
		}
	}
}

func TestSetString(t *testing.T) {
	if got := (Set{{1, 3}, {7, 7}}).String(); got != "1-3,7" {
		t.Errorf("got %q", got)
	}
}
