package place

import (
	"cmp"
	"slices"
)

// search fills the roomiest sites and clusters first.
func (s *setting) search() Plan {
	var plan Plan
	for _, site := range slices.SortedStableFunc(slices.Values(s.sites), func(a, b group) int { return cmp.Compare(b.room, a.room) }) {
		for _, c := range slices.SortedStableFunc(slices.Values(site.children), func(a, b int) int { return cmp.Compare(s.clusters[b].room, s.clusters[a].room) }) {
			for _, h := range s.clusters[c].children {
				for range min(s.room[h], s.ranks-len(plan)) {
					plan = append(plan, h)
				}
			}
		}
	}
	return plan
}
