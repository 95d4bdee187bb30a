package place

import (
	"math"
	"slices"
)

// heaviestFirst returns the ranks by falling work, to seven digits, and by number among equals.
func (d *demand) heaviestFirst() []int32 {
	keys := make([]uint64, d.ranks)
	for rank := range keys {
		// The bits of floats that are not negative sort as the floats do.
		keys[rank] = uint64(^math.Float32bits(float32(d.work(rank))))<<32 | uint64(rank)
	}
	slices.Sort(keys)
	order := make([]int32, d.ranks)
	for i, key := range keys {
		order[i] = int32(key)
	}
	return order
}

// orders returns ways to list the ranks so that a stretch of the list has few peers outside it.
func (g Graph) orders() [][]int32 {
	numbered := make([]int32, g.ranks)
	for i := range numbered {
		numbered[i] = int32(i)
	}
	if g.pattern != Mesh {
		return [][]int32{numbered}
	}
	rows := (g.ranks + g.columns - 1) / g.columns
	return [][]int32{g.curve(make([]int32, 0, g.ranks), point{}, point{g.columns, 0}, point{0, rows}), numbered}
}

// width returns about how many pairs of peers are parted when the ranks are halved.
func (g Graph) width() int {
	half := (g.ranks + 1) / 2
	return [...]int{AllToAll: half * half, Ring: 2, Mesh: g.columns, Star: half, Hypercube: half}[g.pattern]
}

// point is a place in the mesh, or a side of a rectangle in it.
type point struct{ x, y int }

func (p point) plus(q point) point  { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point { return point{p.x - q.x, p.y - q.y} }
func (p point) times(n int) point   { return point{p.x * n, p.y * n} }

// split returns a side's length and direction.
func (p point) split() (int, point) {
	n := max(p.x+p.y, -p.x-p.y)
	return n, point{p.x / n, p.y / n}
}

// curve appends a rectangle's ranks along a Hilbert curve, stretched to sides of
// any length. It starts at a corner, and ends at the far end of the side along.
func (g Graph) curve(order []int32, corner, along, across point) []int32 {
	length, forward := along.split()
	breadth, sideways := across.split()
	// An even half can be walked without a diagonal step.
	half := func(n int) int { return min(n/2+n/2%2, n-1) }
	switch {
	case length == 1 || breadth == 1:
		for i := range length * breadth {
			p := corner.plus(forward.times(i % length)).plus(sideways.times(i / length))
			if rank := p.y*g.columns + p.x; rank < g.ranks {
				order = append(order, int32(rank))
			}
		}
		return order
	case 2*length > 3*breadth:
		first := forward.times(half(length))
		order = g.curve(order, corner, first, across)
		return g.curve(order, corner.plus(first), along.minus(first), across)
	}
	out, first := sideways.times(half(breadth)), forward.times(length/2)
	order = g.curve(order, corner, out, first)
	order = g.curve(order, corner.plus(out), along, across.minus(out))
	return g.curve(order, corner.plus(along).minus(forward).plus(out).minus(sideways), out.times(-1), first.minus(along))
}
