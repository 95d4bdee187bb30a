package scenario

// dice is a point in a tree of random numbers. Each draw has an address in that tree, so
// none depends on which others were made, or in what order.
type dice uint64

// at returns the i-th branch, through the finalizer of SplitMix64.
func (d dice) at(i int) dice {
	x := uint64(d) + (uint64(i)+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return dice(x ^ x>>31)
}

func (d dice) named(purpose string) dice {
	for i := range len(purpose) {
		d = d.at(int(purpose[i]))
	}
	return d
}

// unit returns a number strictly between 0 and 1.
func (d dice) unit() float64 { return (float64(d>>12) + 0.5) / (1 << 52) }

func (d dice) below(n int) int { return int(uint64(d) % uint64(n)) }

// order returns the numbers below n, shuffled.
func (d dice) order(n int) []int {
	order := make([]int, n)
	for i := range order {
		j := d.at(i).below(i + 1)
		order[i], order[j] = order[j], i
	}
	return order
}
