package node

import (
	"errors"
	"io"
	"time"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// peerHandler turns what the network delivers into events. It decodes on the
// network's goroutines, and holds a peer up while the control loop is behind.
type peerHandler struct{ n *node }

func (h peerHandler) Linked(peer overlay.Contact, rtt time.Duration) {
	h.n.post(core.Linked{Peer: peer, RTT: rtt})
}

func (h peerHandler) Unlinked(peer overlay.ID) { h.n.post(core.Unlinked{Peer: peer}) }

func (h peerHandler) Received(from overlay.ID, role overlay.Role, frame []byte) {
	message, err := h.n.codec.Decode(frame)
	if errors.Is(err, trust.ErrRevoked) { // it was on its way when the order came
		h.n.Log.Debug("dropped a message", "from", from, "error", err)
		return
	} else if err != nil {
		h.n.Log.Warn("dropped a message", "from", from, "error", err)
		return
	}
	h.n.Log.Trace("received", "kind", message.Kind(), "from", from)
	if ask, ok := message.(*core.Ask); ok && ask.Traits != nil {
		// Under another invitation's name, a node could keep drawing tasks that it has answered for.
		select {
		case <-h.n.ready:
			ask.Traits.Invitation = h.n.network.Invitation(from)
		case <-h.n.life.Done():
		}
	}
	if c, ok := message.(*core.Copy); ok {
		h.n.screen(c)
	}
	h.n.post(core.Received{From: from, Role: role, Message: message})
}

func (h peerHandler) Heard(from overlay.ID, role overlay.Role, group overlay.Group, data []byte) {
	message, err := h.n.codec.Decode(data)
	if err != nil {
		h.n.Log.Warn("dropped gossip", "from", from, "error", err)
		return
	}
	news, ok := message.(*overlay.News)
	if !ok || news.Group != group {
		h.n.Log.Warn("dropped gossip that is not news of its topic", "from", from, "topic", group)
		return
	}
	h.n.post(core.Heard{From: from, Role: role, News: news})
}

func (h peerHandler) Bulk(from overlay.ID, role overlay.Role, stream io.ReadWriteCloser) {
	if err := h.n.serveStream(from, role, stream); err != nil {
		h.n.Log.Debug("did not send files", "to", from, "error", err)
	}
}

// transmit carries out the effects that use the network.
func (n *node) transmit(fx *core.Effects) {
	if n.network == nil {
		return
	}
	for _, topic := range fx.Topics {
		if topic.Join {
			n.network.Join(topic.Group)
		} else {
			n.network.Leave(topic.Group)
		}
	}
	for _, send := range fx.Sends {
		if frame, ok := n.encode(send.Message); ok {
			n.network.Send(send.To, frame)
		}
	}
	for _, news := range fx.Gossip {
		if data, ok := n.encode(news); ok {
			n.network.Publish(news.Group, data)
		}
	}
}

func (n *node) encode(message overlay.Message) ([]byte, bool) {
	data, err := n.codec.Encode(message)
	if err != nil {
		n.Log.Error("cannot encode a message", "kind", message.Kind(), "error", err)
	}
	return data, err == nil
}
