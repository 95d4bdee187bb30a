package place

import "container/heap"

// queue holds small numbers, least key first and then least number. A key can change while it waits.
type queue struct {
	items []int
	key   []float64 // by item
	at    []int     // by item: its position in items
}

func newQueue(size int) *queue { return &queue{key: make([]float64, size), at: make([]int, size)} }

// The methods of heap.Interface. Push and Pop carry no value, which spares an allocation.
func (q *queue) Len() int { return len(q.items) }

func (q *queue) Less(i, j int) bool {
	a, b := q.items[i], q.items[j]
	return q.key[a] < q.key[b] || q.key[a] == q.key[b] && a < b
}

func (q *queue) Swap(i, j int) {
	q.items[i], q.items[j] = q.items[j], q.items[i]
	q.at[q.items[i]], q.at[q.items[j]] = i, j
}

func (q *queue) Push(any) {}

func (q *queue) Pop() any {
	q.items = q.items[:len(q.items)-1]
	return nil
}

func (q *queue) least() int { return q.items[0] }

func (q *queue) add(item int, key float64) {
	q.key[item], q.at[item], q.items = key, len(q.items), append(q.items, item)
	heap.Push(q, nil)
}

func (q *queue) change(item int, key float64) {
	q.key[item] = key
	heap.Fix(q, q.at[item])
}

func (q *queue) remove(item int) { heap.Remove(q, q.at[item]) }

func (q *queue) clear() { q.items = q.items[:0] }
