package node

import (
	"slices"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/p2p"
	"github.com/grovegrid/grove/overlay/trust"
)

func TestANodeIsFoundOnlyIfNoOtherFits(t *testing.T) {
	named := func(id overlay.ID, name string) core.NodeState {
		return core.NodeState{Member: &overlay.Member{ID: id, Name: name}}
	}
	states := []core.NodeState{named("aaaaaaaa", "twin"), named("bbbbbbbb", "twin"), named("cccccccc", "Lab")}
	for ref, want := range map[string]overlay.ID{"lab": "cccccccc", "BBBBBB": "bbbbbbbb", "dddddd": "dddddddd"} {
		found, err := findNode(ref, states, []overlay.ID{"bbbbbbbb", "dddddddd"})
		check(t, err)
		equal(t, ref, found.ID, want)
	}
	_, err := findNode("twin", states, nil)
	refused(t, err, api.Invalid, "bbbbbbbb")
	_, err = findNode("aaa", states, nil)
	refused(t, err, api.NotFound, "no node")
}

// listener keeps the frames that it is sent.
type listener struct {
	deaf
	frames chan []byte
}

func (l listener) Received(_ overlay.ID, _ overlay.Role, frame []byte) {
	select {
	case l.frames <- frame:
	default:
	}
}

func TestAVolunteersFalseWordsGainItNothing(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	private, public := shell(1, "true"), shell(1, "true")
	public.Volunteers, public.Delivery.Dir = true, "/home/submitter"
	_, err := a.Submit(a.ctx, private)
	check(t, err)
	open, err := a.Submit(a.ctx, public)
	check(t, err)

	identity, err := trust.Open(t.TempDir())
	check(t, err)
	heard := listener{frames: make(chan []byte, 256)}
	network, err := p2p.Listen(p2p.Config{Identity: identity, Handler: heard})
	check(t, err)
	t.Cleanup(func() { check(t, network.Close()) })
	token, err := a.Invite(a.ctx, api.Terms{Role: overlay.RoleVolunteer})
	check(t, err)
	inviter, err := network.Redeem(a.ctx, token)
	check(t, err)
	codec, self, path := wire.NewCodec(identity), overlay.Contact{ID: identity.ID()}, overlay.NamedPath("site", "lab")
	say := func(m overlay.Message) {
		frame, err := codec.Encode(m)
		check(t, err)
		network.Send(inviter, frame)
	}
	for k, role := range []overlay.Role{overlay.RoleAdmin, overlay.RoleVolunteer} {
		record := &overlay.Member{
			Contact: self, Version: uint64(9 - k), Name: "v", Role: role, Path: path, Slots: 4, Speed: 1,
			Dedicated: true, Confined: true, Since: 1, Claims: []int64{1, 1, 1},
		}
		for _, group := range path {
			say(&overlay.Sync{Group: group, From: record})
		}
	}
	eventually(t, "the volunteer is listed", func() bool {
		rows, err := a.Nodes(a.ctx)
		check(t, err)
		equal(t, "what the member manages", rows[0].Manages, []string{"cluster", "site", "grid"})
		return slices.ContainsFunc(rows, func(row api.Node) bool { return row.Role == "volunteer" })
	})

	say(&core.Ask{From: self, Name: "v", Path: path, Ticket: 1, Speed: 1, Slots: 4, Free: 4, Confined: true, Traits: &job.Traits{CPUs: 4}})
	for {
		select {
		case frame := <-heard.frames:
			message, err := codec.Decode(frame)
			check(t, err)
			if lease, ok := message.(*core.Lease); ok {
				equal(t, "the first job that it is given", lease.Job, open)
				equal(t, "what it sees of the submitter's folder", lease.Manifest.Delivery, job.Delivery{})
				return
			}
		case <-a.ctx.Done():
			t.Fatal("the volunteer was given nothing")
		}
	}
}
