package job

import (
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// Range is the indices from First to Last, both included.
type Range struct{ First, Last Index }

// Set is a set of task indices, kept as sorted ranges that do not touch, so
// that a million consecutive tasks cost as little as one. Methods with a pointer
// receiver change it in place: Clone a Set before sharing it.
type Set []Range

// Span returns the indices from first to last.
func Span(first, last Index) Set {
	if last < first {
		return nil
	}
	return Set{{first, last}}
}

// Len returns the number of indices.
func (s Set) Len() int {
	n := 0
	for _, r := range s {
		n += int(r.Last-r.First) + 1
	}
	return n
}

// Empty reports whether s holds no index.
func (s Set) Empty() bool { return len(s) == 0 }

// Clone returns a copy that shares nothing with s.
func (s Set) Clone() Set {
	if len(s) == 0 {
		return nil
	}
	return slices.Clone(s)
}

// Valid reports whether s is well formed and within 1 to total.
func (s Set) Valid(total int) bool {
	next := int64(1)
	for _, r := range s {
		if int64(r.First) < next || r.Last < r.First || int64(r.Last) > int64(total) {
			return false
		}
		next = int64(r.Last) + 2
	}
	return true
}

// from returns the position of the first range that ends at or after i.
func (s Set) from(i Index) int {
	return sort.Search(len(s), func(k int) bool { return s[k].Last >= i })
}

// onward drops the ranges that end before i. That is usually none or one, when
// two sets are walked together.
func (s Set) onward(i Index) Set {
	for range 2 {
		if len(s) == 0 || s[0].Last >= i {
			return s
		}
		s = s[1:]
	}
	return s[s.from(i):]
}

// Has reports whether i is in s.
func (s Set) Has(i Index) bool {
	k := s.from(i)
	return k < len(s) && s[k].First <= i
}

// All yields the indices in rising order.
func (s Set) All() iter.Seq[Index] {
	return func(yield func(Index) bool) {
		for _, r := range s {
			for i := r.First; i <= r.Last; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Insert adds i.
func (s *Set) Insert(i Index) { s.add(Range{i, i}) }

// Delete takes i out, and reports whether it was there.
func (s *Set) Delete(i Index) bool { return s.remove(Range{i, i}) }

// Add adds all of t.
func (s *Set) Add(t Set) {
	if len(t) <= fewRanges {
		for _, r := range t {
			s.add(r)
		}
		return
	}
	// Only the ranges that t spans or touches are made anew.
	lo, hi := s.from(t[0].First-1), min(s.from(t[len(t)-1].Last+1)+1, len(*s))
	a, merged := (*s)[lo:hi], make(Set, 0, hi-lo+len(t))
	for len(a)+len(t) > 0 {
		if len(a) == 0 || (len(t) > 0 && t[0].First < a[0].First) {
			a, t = t, a
		}
		if last := len(merged) - 1; last >= 0 && a[0].First <= merged[last].Last+1 {
			merged[last].Last = max(merged[last].Last, a[0].Last)
		} else {
			merged = append(merged, a[0])
		}
		a = a[1:]
	}
	s.replace(lo, hi, merged...)
}

// fewRanges is how many ranges are quicker to change one by one than in one pass.
const fewRanges = 8

// Remove takes all of t out.
func (s *Set) Remove(t Set) {
	if len(t) > fewRanges {
		// Only the ranges that t spans are made anew.
		lo, hi := s.from(t[0].First), min(s.from(t[len(t)-1].Last)+1, len(*s))
		s.replace(lo, hi, (*s)[lo:hi].Without(t)...)
		return
	}
	for _, r := range t {
		s.remove(r)
	}
}

func (s *Set) add(r Range) {
	lo := s.from(r.First - 1)
	hi := lo
	for ; hi < len(*s) && (*s)[hi].First <= r.Last+1; hi++ {
		r = Range{min(r.First, (*s)[hi].First), max(r.Last, (*s)[hi].Last)}
	}
	s.replace(lo, hi, r)
}

// replace closes a gap from its nearer end, since a retry works through a long set from the front.
func (s *Set) replace(lo, hi int, with ...Range) {
	if gap := hi - lo - len(with); gap > 0 && lo+fewRanges < len(*s)-hi {
		copy((*s)[gap:], (*s)[:lo])
		*s, hi = (*s)[gap:], hi-gap
	}
	*s = slices.Replace(*s, lo, hi, with...)
}

func (s *Set) remove(r Range) bool {
	lo := s.from(r.First)
	hi := lo
	for hi < len(*s) && (*s)[hi].First <= r.Last {
		hi++
	}
	if lo == hi {
		return false
	}
	rest := make([]Range, 0, 2)
	if first := (*s)[lo].First; first < r.First {
		rest = append(rest, Range{first, r.First - 1})
	}
	if last := (*s)[hi-1].Last; last > r.Last {
		rest = append(rest, Range{r.Last + 1, last})
	}
	s.replace(lo, hi, rest...)
	return true
}

// Take removes the n lowest indices, or all if there are fewer, and returns them.
func (s *Set) Take(n int) Set {
	var taken Set
	for n > 0 && len(*s) > 0 {
		r := &(*s)[0]
		size := int(r.Last-r.First) + 1
		if size > n {
			taken = append(taken, Range{r.First, r.First + Index(n) - 1})
			r.First += Index(n)
			break
		}
		taken = append(taken, *r)
		n -= size
		*s = (*s)[1:]
	}
	return taken
}

// And returns the indices that are in both s and t. It is quickest when s is the smaller.
func (s Set) And(t Set) Set {
	var both Set
	for _, r := range s {
		t = t.onward(r.First)
		if both == nil && len(t) > fewRanges && t[fewRanges].First <= r.Last {
			both = make(Set, 0, t.from(r.Last)+1)
		}
		for k := 0; k < len(t) && t[k].First <= r.Last; k++ {
			both = append(both, Range{max(r.First, t[k].First), min(r.Last, t[k].Last)})
		}
	}
	return both
}

// Without returns the indices of s that are not in t.
func (s Set) Without(t Set) Set {
	var rest Set
	for _, r := range s {
		t = t.onward(r.First)
		for k := 0; k < len(t) && t[k].First <= r.Last; k++ {
			if t[k].First > r.First {
				rest = append(rest, Range{r.First, t[k].First - 1})
			}
			r.First = t[k].Last + 1
		}
		if r.First <= r.Last {
			rest = append(rest, r)
		}
	}
	return rest
}

// String lists the ranges, as in "1-3,7".
func (s Set) String() string {
	parts := make([]string, len(s))
	for k, r := range s {
		parts[k] = strconv.Itoa(int(r.First))
		if r.Last > r.First {
			parts[k] += "-" + strconv.Itoa(int(r.Last))
		}
	}
	return strings.Join(parts, ",")
}
