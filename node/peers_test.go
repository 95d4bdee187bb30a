package node

import (
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

func TestOnlyNewsOfItsOwnTopicIsHeard(t *testing.T) {
	identity, err := trust.Open(t.TempDir())
	check(t, err)
	n := &node{Log: hclog.NewNullLogger(), life: t.Context(), codec: wire.NewCodec(identity), loop: newLoop()}
	news, err := n.codec.Encode(&overlay.News{Group: "/s/c"})
	check(t, err)

	peerHandler{n}.Heard("peer", overlay.RoleMember, "/s/other", news)
	peerHandler{n}.Heard("peer", overlay.RoleMember, "/s/c", []byte("junk"))
	peerHandler{n}.Received("peer", overlay.RoleMember, []byte("junk"))
	equal(t, "events from bad input", len(n.inbox), 0)
	peerHandler{n}.Heard("peer", overlay.RoleMember, "/s/c", news)
	equal(t, "events from news", len(n.inbox), 1)
}
