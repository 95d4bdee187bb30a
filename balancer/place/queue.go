package place

// queue is a heap of small numbers, least key first and then least number, whose
// keys can change. Through container/heap, it would take most of GreedyCommLB's time.
type queue struct {
	entries []entry
	at      []int // by item: its position in entries
}

type entry struct {
	key  float64
	item int
}

func (e entry) before(f entry) bool { return e.key < f.key || e.key == f.key && e.item < f.item }

func newQueue(size int) *queue { return &queue{make([]entry, 0, size), make([]int, size)} }

func (q *queue) size() int { return len(q.entries) }

func (q *queue) least() entry { return q.entries[0] }

func (q *queue) clear() { q.entries = q.entries[:0] }

func (q *queue) add(item int, key float64) {
	q.entries = append(q.entries, entry{})
	q.settle(q.size()-1, entry{key, item})
}

func (q *queue) change(item int, key float64) { q.settle(q.at[item], entry{key, item}) }

func (q *queue) remove(item int) {
	last := q.entries[q.size()-1]
	if q.entries = q.entries[:q.size()-1]; last.item != item {
		q.settle(q.at[item], last)
	}
}

// settle moves the hole at i to where e belongs, and puts e there.
func (q *queue) settle(i int, e entry) {
	put := func(e entry) { q.entries[i], q.at[e.item] = e, i }
	for ; i > 0 && e.before(q.entries[(i-1)/2]); i = (i - 1) / 2 {
		put(q.entries[(i-1)/2])
	}
	for child := 2*i + 1; child < q.size(); i, child = child, 2*child+1 {
		if child+1 < q.size() && q.entries[child+1].before(q.entries[child]) {
			child++
		}
		if !q.entries[child].before(e) {
			break
		}
		put(q.entries[child])
	}
	put(e)
}
