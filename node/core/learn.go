package core

import (
	"cmp"
	"encoding"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/admit"
	"github.com/grovegrid/grove/balancer/delay"
	"github.com/grovegrid/grove/balancer/estimate"
	"github.com/grovegrid/grove/balancer/idle"
	"github.com/grovegrid/grove/balancer/place"
	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// Learners names the method of each thing that a node learns. An empty name is the default.
type Learners struct{ Delay, Idleness, Runtime, Admission, Placement, Stay string }

// NoRuntime, as Learners.Runtime, keeps no history of jobs.
const NoRuntime = "none"

// Check returns an error if a name is unknown.
func (l Learners) Check() error {
	_, delayErr := delay.Named(l.Delay, time.Millisecond)
	_, idleErr := idle.Named(l.Idleness)
	_, admitErr := admit.Named(cmp.Or(l.Admission, admit.Auto), 1, 0)
	var runtimeErr error
	if l.Runtime != NoRuntime {
		_, runtimeErr = estimate.Named(l.Runtime)
	}
	_, placeErr := place.Named(l.Placement)
	return cmp.Or(delayErr, idleErr, runtimeErr, admitErr, placeErr, stay.Check(l.Stay))
}

// Learned is what a node's learners know, for the driver to keep over a restart.
// Each part carries its own version and checksum, and is nil if there is nothing to keep.
type Learned struct {
	Learners                           Learners // that wrote it
	Idleness, Runtime, Admission, Stay []byte
	Links                              []LearnedLink
	Records                            []Record
}

// LearnedLink is what is known of the link to one node.
type LearnedLink struct {
	Peer             overlay.ID
	Delay, Bandwidth []byte
}

// maxLinks bounds the links that a node remembers.
const maxLinks = 1024

type link struct {
	delay     delay.Model
	bandwidth delay.Bandwidth // from that node to this one
	used      time.Duration
}

// SaveAfter returns how long a driver may wait to store Learned again, once the node has been
// up for that long. After a crash, the last time stored is taken as the end of the node's stay.
func SaveAfter(up time.Duration) time.Duration { return min(max(up/8, 10*time.Second), 5*time.Minute) }

// Learned returns the state of the node's learners. now is as for Step.
func (n *Node) Learned(now time.Duration) Learned {
	l := Learned{Learners: n.cfg.Learners, Idleness: save(n.worker.idleness), Runtime: save(n.runtimes), Admission: save(n.worker.admission)}
	l.Stay = save(n.stay.Ended(now))
	for _, peer := range slices.Sorted(maps.Keys(n.links)) {
		l.Links = append(l.Links, LearnedLink{peer, save(n.links[peer].delay), save(&n.links[peer].bandwidth)})
	}
	for _, node := range slices.Sorted(maps.Keys(n.records)) {
		if r := n.recordOf(node); r != (Record{Node: node}) {
			l.Records = append(l.Records, r)
		}
	}
	return l
}

// save returns nil for a baseline that keeps nothing.
func save[T any](learner T) []byte {
	if m, ok := any(learner).(encoding.BinaryMarshaler); ok {
		if data, err := m.MarshalBinary(); err == nil {
			return data
		}
	}
	return nil
}

func restore[T any](n *Node, what string, learner T, data []byte) {
	if u, ok := any(learner).(encoding.BinaryUnmarshaler); ok && len(data) > 0 {
		if err := u.UnmarshalBinary(data); err != nil {
			n.warn("what was learned of %s cannot be read, and will be learned again: %v", what, err)
		}
	}
}

// recall restores the learners whose method has not changed since they were saved.
func (n *Node) recall(l Learned) {
	names := n.cfg.Learners
	if l.Learners.Idleness == names.Idleness {
		restore(n, "idleness", n.worker.idleness, l.Idleness)
	}
	if l.Learners.Runtime == names.Runtime && len(l.Runtime) > 0 {
		restore(n, "run times", n.runtimeModel(), l.Runtime)
	}
	if l.Learners.Admission == names.Admission {
		restore(n, "admission", n.worker.admission, l.Admission)
	}
	restore(n, "how long the node stays", &n.stay, l.Stay)
	for _, r := range l.Records {
		r.Voted = min(r.Voted, n.wallClock()) // the clock may have been set back
		n.setRecord(r)
	}
	for _, saved := range l.Links {
		if l.Learners.Delay == names.Delay {
			k := n.link(saved.Peer, time.Millisecond)
			restore(n, "a link's delay", k.delay, saved.Delay)
			restore(n, "a link's bandwidth", &k.bandwidth, saved.Bandwidth)
		}
	}
}

// noteStay begins or ends a spell of being open to guests.
func (n *Node) noteStay() {
	n.stay.Set(n.cfg.Learners.Stay != stay.None && n.worker.courtesy.mode == ModeOpen, n.now)
}

// outlook predicts when the node will stop being open to guests.
func (n *Node) outlook() *stay.Outlook {
	if n.cfg.Learners.Stay == stay.None {
		return nil
	}
	return n.stay.Outlook(n.now, n.cfg.Role < overlay.RoleMember)
}

// link returns what is known of the link to a node, starting from rtt if nothing is.
func (n *Node) link(peer overlay.ID, rtt time.Duration) *link {
	k := n.links[peer]
	if k == nil {
		if len(n.links) >= maxLinks {
			n.forgetLinks()
		}
		model, _ := delay.Named(n.cfg.Learners.Delay, rtt)
		k = &link{delay: model}
		n.links[peer] = k
	}
	k.used = n.now
	return k
}

// forgetLinks drops the quarter of the links that has gone unused for longest.
func (n *Node) forgetLinks() {
	peers := slices.SortedFunc(maps.Keys(n.links), func(a, b overlay.ID) int {
		return cmp.Or(cmp.Compare(n.links[a].used, n.links[b].used), cmp.Compare(a, b))
	})
	for _, peer := range peers[:len(peers)/4] {
		delete(n.links, peer)
	}
}

// delay predicts the round trip to a node.
func (n *Node) delay(peer overlay.ID) time.Duration {
	if k := n.links[peer]; k != nil {
		return k.delay.Predict()
	}
	return 0
}

// bandwidth predicts the bytes a second from a node to this one, or is 0.
func (n *Node) bandwidth(peer overlay.ID) float64 {
	if k := n.links[peer]; k != nil {
		if rate, known := k.bandwidth.Predict(); known {
			return rate
		}
	}
	return 0
}

// measured teaches a link's forecaster a round trip that real traffic took.
func (n *Node) measured(peer overlay.ID, rtt time.Duration) {
	if k := n.links[peer]; k != nil && rtt > 0 && rtt < leaseTime {
		k.used = n.now
		n.fx.Trips = append(n.fx.Trips, Trip{peer, k.delay.Predict(), rtt})
		k.delay.Observe(rtt)
	}
}

// runtimeModel returns the history of jobs, which only an origin needs. It is nil with NoRuntime.
func (n *Node) runtimeModel() estimate.Model {
	if n.runtimes == nil && n.cfg.Learners.Runtime != NoRuntime {
		n.runtimes, _ = estimate.Named(n.cfg.Learners.Runtime)
	}
	return n.runtimes
}

func features(m *job.Manifest) estimate.Features {
	// An axis is told from others by its ends, so that a million values cost nothing.
	var values []string
	for _, a := range m.Axes {
		if len(a.List) > 0 {
			values = append(values, a.List[0], a.List[len(a.List)-1])
		} else {
			values = append(values, strconv.FormatInt(a.First, 10), strconv.FormatInt(a.Step, 10))
		}
	}
	submitter := m.Submitter
	if m.Caller != job.Owner { // or an estimate would tell one caller what another has run
		submitter += ":" + strconv.FormatUint(uint64(m.Caller), 10)
	}
	return estimate.Features{
		Submitter: submitter, Program: m.Program, Command: strings.Join(m.Args, "\x00"), Arguments: strings.Join(values, "\x00"),
		Input: m.InputShare(1), Request: m.TimeLimit, Tasks: m.Total(), At: time.Duration(m.Submitted) * time.Millisecond,
	}
}

// foresee gives a new job the work of similar ones that have ended here.
func (n *Node) foresee(j *jobState) {
	if model := n.runtimeModel(); model != nil {
		if prior, known := model.Predict(features(j.manifest)); known {
			j.estimate.Prior = prior
		}
	}
}

// remember adds a job whose tasks all succeeded to the history.
func (n *Node) remember(j *jobState) {
	if model := n.runtimeModel(); model != nil && j.estimate.Samples() > 0 {
		model.Learn(features(j.manifest), j.total/balancer.Work(j.estimate.Samples()))
	}
}
