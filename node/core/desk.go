package core

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/overlay"
)

const (
	// maxDemands is how many demands a report carries; those with the least share go first.
	maxDemands = 64
	// planTime is how long a child has to answer a plan before it is repeated.
	planTime = 3 * time.Second
	// holdTime is how long idle slots are kept for a subletter that is fetching tasks.
	holdTime = time.Second
)

// desk is the manager of one group. All its state comes from its children's
// reports, so a new manager has it after one round trip.
type desk struct {
	n      *Node
	market *market
	level  overlay.Level
	claim  int64

	children []*child // sorted by ID
	leads    []Lead   // from above, not yet placed
	foreign  foreignDemands
	holds    []hold
	view     []balancer.Child // of the children, for the balancer
	changed  bool
	due      time.Duration

	outlook balancer.Outlook
	further []balancer.Prospect // of the groups above

	// supply and unmet are what is left for the level above.
	supply balancer.Supply
	unmet  []Demand
}

type child struct {
	id      overlay.ID
	seq     uint64
	supply  balancer.Supply // less what has been planned since
	demands []standing
	refused []refusal

	planned  uint64        // the Seq of its last plan
	deadline time.Duration // for its answer to that; 0 once it has come
	confirm  bool
	informed bool // it has the present prospects
}

// standing is a child's demand, less the slots that have been led to it.
type standing struct {
	Demand
	shared bool // busy slots have been turned to it in this round
}

type refusal struct {
	supplier overlay.ID
	round    uint64
}

// hold keeps idle slots out of the group's report until a subletter's demand claims them.
type hold struct {
	slots int
	until time.Duration
}

func (d *desk) find(id overlay.ID) (int, bool) {
	return slices.BinarySearchFunc(d.children, id, func(c *child, id overlay.ID) int { return cmp.Compare(c.id, id) })
}

func (d *desk) unlinked(peer overlay.ID) {
	if i, ok := d.find(peer); ok {
		d.children, d.changed = slices.Delete(d.children, i, i+1), true
	}
}

func (d *desk) takeReport(from overlay.ID, m *Report) {
	i, known := d.find(from)
	if !known {
		d.children = slices.Insert(d.children, i, &child{id: from})
	}
	c := d.children[i]
	if m.Seq <= c.seq {
		return
	}
	c.seq, c.confirm, d.changed = m.Seq, c.confirm || m.Confirm, true
	// A report that crossed a plan still counts the slots which that plan took.
	if m.Seen >= c.planned || m.Supply.Slots == 0 {
		c.supply, c.deadline = m.Supply, 0
		c.supply.Free = slices.Clone(m.Supply.Free)
	} else if c.deadline == 0 {
		// The child has started afresh, and will answer when the plan is repeated.
		c.deadline = max(d.n.now, 1)
	}
	before := c.demands
	c.demands = nil
	for _, demand := range m.Demands[:min(len(m.Demands), maxDemands)] {
		s := standing{Demand: demand}
		if old := findStanding(before, demand.Supplier.ID, demand.Round); old != nil {
			s.Tasks, s.Open, s.Slots, s.shared = min(s.Tasks, old.Tasks), min(s.Open, old.Open), max(s.Slots, old.Slots), old.shared
		} else if demand.Scope == d.n.cfg.Path[d.level] && len(d.holds) > 0 {
			d.holds = d.holds[1:]
		}
		c.demands = append(c.demands, s)
	}
	for _, b := range m.Bounced {
		d.takeBounce(c, b)
	}
}

func findStanding(list []standing, supplier overlay.ID, round uint64) *standing {
	if i := slices.IndexFunc(list, func(s standing) bool { return s.Supplier.ID == supplier && s.Round == round }); i >= 0 {
		return &list[i]
	}
	return nil
}

func (d *desk) takeBounce(from *child, b Bounce) {
	if b.Refused {
		from.refused = slices.DeleteFunc(from.refused, func(r refusal) bool { return r.supplier == b.Supplier })
		from.refused = append(from.refused[max(len(from.refused)-maxDemands, 0):], refusal{b.Supplier, b.Round})
	}
	for _, c := range d.children {
		if s := findStanding(c.demands, b.Supplier, b.Round); s != nil {
			if s.Tasks += b.Slots; s.Open > 0 {
				s.Open += b.Slots
			}
			return
		}
	}
	d.leadAnother(b)
}

func (d *desk) foresee(further []balancer.Prospect) {
	d.further = further
	d.reinform()
}

func (d *desk) reinform() {
	for _, c := range d.children {
		c.informed, d.changed = false, true
	}
}

// typicalDelay returns the median round trip to the other children.
func (d *desk) typicalDelay() time.Duration {
	var delays []time.Duration
	for _, c := range d.children {
		if c.id != d.n.cfg.Self.ID {
			delays = append(delays, d.n.delay(c.id))
		}
	}
	if slices.Sort(delays); len(delays) == 0 {
		return 0
	}
	return delays[len(delays)/2]
}

func (d *desk) follow(lead Lead) {
	if len(d.leads) < maxDemands {
		d.leads, d.changed = append(d.leads, lead), true
	}
}

// round is one pass of planning: the group's size, and the leads so far.
type round struct {
	*desk
	slots int
	nodes int
	out   [][]Lead // by child
}

// plan matches what has been reported, sends the plans, and returns when to look again.
func (d *desk) plan() time.Duration {
	if !d.changed && d.n.now < d.due {
		return d.due
	}
	d.changed = false
	r := round{desk: d}
	d.view = append(d.view[:0], make([]balancer.Child, len(d.children))...)
	wanted := len(d.leads) > 0 || slices.ContainsFunc(d.children, func(c *child) bool { return len(c.demands) > 0 })
	for i, c := range d.children {
		r.view[i].Supply = c.supply
		r.slots, r.nodes = r.slots+c.supply.Slots, r.nodes+c.supply.Nodes
		if wanted && len(c.supply.Free)+len(c.demands) > 0 {
			r.view[i].Delay = d.n.delay(c.id)
			if m := d.n.tree.Peer(d.level, c.id); m != nil {
				r.view[i].Idleness = m.Idleness
			}
		}
	}
	if wanted {
		r.out = make([][]Lead, len(d.children))
		r.match()
	}
	empty(&d.leads)
	d.summarize()
	if len(d.children) > 1 && d.outlook.Observe(d.supply, d.typicalDelay, int(d.level)) {
		d.reinform()
	}
	r.send()
	d.changed = false
	return d.due
}

func (r *round) want(demand Demand, from int) balancer.Want {
	w := balancer.Want{Need: demand.Need, From: from, Ceiling: balancer.Forever}
	if from >= 0 && r.n.cfg.Path.Level(demand.Scope) > r.level && r.n.tree.Manager(r.level+1) != nil {
		w.Ceiling = w.Need.Ceiling(r.further)
	}
	for i, c := range r.children {
		if slices.Contains(c.refused, refusal{demand.Supplier.ID, demand.Round}) {
			w.Refused = append(w.Refused, i)
		}
	}
	return w
}

func (r *round) match() {
	var wants []balancer.Want
	var local []*standing
	rivals := 0
	for i, c := range r.children {
		for k := range c.demands {
			local, wants = append(local, &c.demands[k]), append(wants, r.want(c.demands[k].Demand, i))
			if c.demands[k].Fair {
				rivals++
			}
		}
	}
	var foreign []Lead
	for _, lead := range r.leads {
		switch {
		case lead.For != "":
			r.delegate(lead)
		case lead.Busy:
			r.spread(lead.Demand, r.want(lead.Demand, -1), lead.Slots)
		default:
			w := r.want(lead.Demand, -1)
			w.Tasks, w.Open = lead.Slots, min(w.Open, lead.Slots)
			// The level above may find that this group's own slots are the best after all.
			if i := slices.IndexFunc(local, func(s *standing) bool { return s.Supplier.ID == lead.Demand.Supplier.ID }); i >= 0 {
				wants[i].Tasks, w.From = max(wants[i].Tasks-lead.Slots, 0), wants[i].From
				wants[i].Open = min(wants[i].Open, wants[i].Tasks)
			}
			r.foreign.note(lead.Demand)
			foreign, wants = append(foreign, lead), append(wants, w)
		}
	}
	for _, p := range balancer.Match(r.view, wants, int(r.level)) {
		if p.Want < len(local) {
			r.lead(p.Child, Lead{Demand: local[p.Want].Demand, Slots: p.Slots})
		} else {
			r.lead(p.Child, Lead{Demand: foreign[p.Want-len(local)].Demand, Slots: p.Slots})
		}
	}
	for i, s := range local {
		if s.Need = wants[i].Need; s.Tasks > 0 && !s.shared && s.Scope == r.n.cfg.Path[r.level] {
			s.shared = true
			owed := s.Owed
			if s.Fair {
				owed = balancer.Owed(s.Need, r.slots, rivals-1)
			}
			r.spread(s.Demand, wants[i], owed)
		}
	}
	idle := slices.ContainsFunc(r.view, func(c balancer.Child) bool { return c.Idle() > 0 })
	for i, lead := range foreign {
		r.market.bounce(r.level+1, lead.Demand, Bounce{Slots: wants[len(local)+i].Tasks, Refused: idle, Wary: r.foreign.wary(lead.Demand)})
	}
}

// lead adds to a child's plan. In a large group, a large demand is led to one
// node of each child, so that its supplier deals with few.
func (r *round) lead(to int, lead Lead) {
	c := r.children[to]
	if lead.Demand.Wholesale && r.nodes >= maxTenants && c.supply.Nodes > 1 {
		if m := r.n.tree.Peer(r.level, c.id); m != nil {
			lead.For = m.Child(r.n.cfg.Path[r.level])
		}
	}
	r.out[to] = append(r.out[to], lead)
}

// spread turns busy slots to a demand, starting with those nearest to it.
func (r *round) spread(demand Demand, w balancer.Want, slots int) {
	if slots == 0 || len(r.view) == 0 {
		return
	}
	start := w.From
	if start < 0 {
		start = r.pick(demand)
	}
	for _, p := range balancer.Spread(r.view, w, slots, start) {
		r.lead(p.Child, Lead{Demand: demand, Slots: p.Slots, Busy: true})
	}
}

// delegate passes a lead for a whole group down to the one node that will ask for it.
func (r *round) delegate(lead Lead) {
	for i := range r.children {
		to := (r.pick(lead.Demand) + i) % len(r.children)
		if s := r.children[to].supply; s.Slots > s.Volunteered && (r.children[to].id != r.n.cfg.Self.ID || len(r.children) == 1) {
			r.out[to] = append(r.out[to], lead)
			if lead.For == r.n.cfg.Path[r.level] && !lead.Busy {
				r.holds = append(r.holds, hold{lead.Slots, r.n.now + holdTime})
			}
			return
		}
	}
	r.market.bounce(r.level+1, lead.Demand, Bounce{Slots: lead.Slots, Refused: true})
}

// pick returns the same child for a supplier each time, and different ones for different suppliers.
func (r *round) pick(demand Demand) int {
	h := fnv.New32a()
	h.Write([]byte(demand.Supplier.ID))
	return int(h.Sum32() % uint32(len(r.children)))
}

func (r *round) send() {
	n := r.n
	for i, c := range r.children {
		var leads []Lead
		if r.out != nil {
			leads = r.out[i]
		}
		late := c.deadline > 0 && n.now >= c.deadline
		if len(leads) > 0 {
			c.planned = n.nextSerial()
		}
		if len(leads) > 0 || late {
			c.deadline = n.now + planTime
		}
		var prospects []balancer.Prospect
		if !c.informed && !late {
			prospects, c.informed = r.outlook.Prospects(r.further), true
		}
		if len(leads)+len(prospects) > 0 || late || c.confirm {
			n.send(overlay.Contact{ID: c.id}, &Plan{Group: n.cfg.Path[r.level], Seq: c.planned, Leads: leads, Prospects: prospects})
		}
		if c.confirm = false; c.deadline > 0 {
			r.due = min(r.due, c.deadline)
		}
	}
}

// summarize works out what the group has to offer, and to ask of, the level above.
func (d *desk) summarize() {
	path := d.n.cfg.Path
	d.due = overlay.Never
	d.supply = balancer.Supply{Free: d.supply.Free[:0]}
	empty(&d.unmet)
	for _, c := range d.children {
		d.supply.Add(c.supply)
		for _, s := range c.demands {
			if s.Tasks > 0 && path.Level(s.Scope) > d.level {
				d.unmet = append(d.unmet, s.Demand)
			}
		}
	}
	if len(d.unmet) > maxDemands {
		slices.SortStableFunc(d.unmet, func(a, b Demand) int { return cmp.Compare(a.Share, b.Share) })
		d.unmet = d.unmet[:maxDemands]
	}
	d.holds = slices.DeleteFunc(d.holds, func(h hold) bool { return d.n.now >= h.until })
	for _, h := range d.holds {
		d.supply.Withhold(h.slots)
		d.due = min(d.due, h.until)
	}
}
