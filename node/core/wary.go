package core

import (
	"slices"

	"github.com/grovegrid/grove/overlay"
)

// Managers know nothing of how long nodes stay. When a supplier is wary of one that they
// led to it, they lead the next, until it is content or has seen all that are idle.

// foreignDemand is one from outside a desk's group, which the group's idle slots were led to.
type foreignDemand struct {
	Demand
	wary bool // its supplier has turned down a node of the group as likely to leave
}

type foreignDemands []foreignDemand

func (list *foreignDemands) note(d Demand) {
	if list.find(d.Supplier.ID, d.Round) == nil {
		rest := slices.DeleteFunc(*list, func(f foreignDemand) bool { return f.Supplier.ID == d.Supplier.ID })
		*list = append(slices.Delete(rest, 0, max(len(rest)+1-maxDemands, 0)), foreignDemand{Demand: d})
	}
}

func (list *foreignDemands) find(supplier overlay.ID, round uint64) *foreignDemand {
	if i := slices.IndexFunc(*list, func(f foreignDemand) bool { return f.Supplier.ID == supplier && f.Round == round }); i >= 0 {
		return &(*list)[i]
	}
	return nil
}

func (list *foreignDemands) wary(d Demand) bool {
	f := list.find(d.Supplier.ID, d.Round)
	return f != nil && f.wary
}

// leadAnother replaces the slots that a wary supplier outside the group has turned down.
func (d *desk) leadAnother(b Bounce) {
	if f := d.foreign.find(b.Supplier, b.Round); f != nil && b.Wary {
		f.wary = true
		d.follow(Lead{Demand: f.Demand, Slots: min(b.Slots, f.Tasks)})
	}
}
