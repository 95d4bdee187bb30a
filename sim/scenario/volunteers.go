package scenario

import "slices"

type volunteerPlan struct {
	portion
	wrong float64 // the share of them that return wrong answers
}

func readVolunteers(t *value, l *layout) volunteerPlan {
	t.allow("share", "nodes", "wrong")
	return volunteerPlan{l.portion(t), t.amount("wrong", 0, shares)}
}

// build makes some nodes volunteers, and returns those of steady that remain members.
// Only members submit jobs, so it spares origins, and one steady node if none is named.
func (p *volunteerPlan) build(w *World, origins [][]int, steady []int, d dice) []int {
	spared := setOf(origins)
	if !slices.ContainsFunc(steady, func(node int) bool { return spared[node] }) {
		spared[steady[0]] = true
	}
	picked := p.pick(len(w.Nodes), spared, d.named("who"))
	for _, node := range picked {
		w.Nodes[node].Volunteer = true
	}
	for _, i := range (portion{share: p.wrong}).pick(len(picked), nil, d.named("wrong")) {
		w.Nodes[picked[i]].Wrong = true
	}
	return slices.DeleteFunc(steady, func(node int) bool { return w.Nodes[node].Volunteer })
}

// HasVolunteers reports whether any node is one. Every job is then open to them.
func (w *World) HasVolunteers() bool {
	return slices.ContainsFunc(w.Nodes, func(n Node) bool { return n.Volunteer })
}
