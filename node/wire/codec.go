// Package wire turns messages and stored records into bytes and back. It is the
// border between the core and other machines: what Decode returns is well formed,
// and every signed record in it is genuine, and held to the grid's orders.
//
// Each record has a pair of conversions, side by side: xToWire or a writer's
// method on the way out, and a reader's method, with the checks, on the way in.
// To add a field, add it to proto/, run go generate, and extend its pair.
//
// It may import node/core, node/job, overlay, overlay/trust and balancer.
package wire

//go:generate buf generate

import (
	"errors"
	"fmt"

	"github.com/hashicorp/golang-lru/v2"
	"google.golang.org/protobuf/proto"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/wire/internal/pb"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// Codec encodes and decodes messages for one node. It is safe for concurrent use.
type Codec struct {
	identity *trust.Identity
	signed   *lru.Cache[ownRecord, []byte]
	verified *lru.Cache[heardRecord, *overlay.Member]
}

// NewCodec returns a Codec that signs as identity and trusts identity's grid.
func NewCodec(identity *trust.Identity) *Codec {
	// lru.New fails only on a size that is not positive.
	signed, _ := lru.New[ownRecord, []byte](signedMembers)
	verified, _ := lru.New[heardRecord, *overlay.Member](verifiedMembers)
	return &Codec{identity: identity, signed: signed, verified: verified}
}

// Encode returns the bytes of m, which it leaves unchanged. It signs the node's
// own Member and Batch records; any other signed record must have its Proof.
func (c *Codec) Encode(m overlay.Message) ([]byte, error) {
	w := writer{codec: c}
	data := w.marshal(w.message(m))
	if w.err != nil {
		return nil, fmt.Errorf("cannot encode a %T: %w", m, w.err)
	}
	return data, nil
}

// Decode checks and returns the message in data, and keeps no reference to data.
// It sets every Proof. Members may be shared between messages, so they must not be changed.
func (c *Codec) Decode(data []byte) (overlay.Message, error) {
	r := reader{codec: c}
	var p pb.Message
	r.unmarshal(data, &p)
	m := r.message(&p)
	switch {
	case r.err == nil:
		return m, nil
	case m == nil:
		return nil, fmt.Errorf("bad message: %w", r.err)
	}
	return nil, fmt.Errorf("bad %s message: %w", m.Kind(), r.err)
}

// firstError lets a conversion run straight through and be checked once.
type firstError struct{ err error }

func (f *firstError) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// writer converts what may need a signature.
type writer struct {
	codec *Codec
	firstError
}

func (w *writer) marshal(p proto.Message) []byte {
	data, err := proto.Marshal(p)
	w.fail(err)
	return data
}

func (w *writer) message(m overlay.Message) *pb.Message {
	var p pb.Message
	switch m := m.(type) {
	case *overlay.Seek:
		p.Kind = &pb.Message_Seek{Seek: w.seek(m)}
	case *overlay.Sync:
		p.Kind = &pb.Message_Sync{Sync: w.sync(m)}
	case *overlay.News:
		p.Kind = &pb.Message_News{News: w.news(m)}
	case *overlay.Ping:
		p.Kind = &pb.Message_Ping{Ping: pingToWire(m)}
	case *overlay.Echo:
		p.Kind = &pb.Message_Echo{Echo: w.echo(m)}
	case *overlay.Landmarks:
		p.Kind = &pb.Message_Landmarks{Landmarks: landmarksToWire(m)}
	case *overlay.Refer:
		p.Kind = &pb.Message_Refer{Refer: referToWire(m)}
	case *core.Lease:
		p.Kind = &pb.Message_Lease{Lease: w.lease(m)}
	case *core.Account:
		p.Kind = &pb.Message_Account{Account: w.account(m)}
	case *core.Receipt:
		p.Kind = &pb.Message_Receipt{Receipt: receiptToWire(m)}
	case *core.Report:
		p.Kind = &pb.Message_Report{Report: reportToWire(m)}
	case *core.Plan:
		p.Kind = &pb.Message_Plan{Plan: planToWire(m)}
	case *core.Ask:
		p.Kind = &pb.Message_Ask{Ask: askToWire(m)}
	case *core.Reply:
		p.Kind = &pb.Message_Reply{Reply: replyToWire(m)}
	case *core.Invite:
		p.Kind = &pb.Message_Invite{Invite: inviteToWire(m)}
	case *core.Book:
		p.Kind = &pb.Message_Book{Book: w.book(m)}
	case *core.Booked:
		p.Kind = &pb.Message_Booked{Booked: bookedToWire(m)}
	case *core.Copy:
		p.Kind = &pb.Message_Copy{Copy: w.copy(m)}
	case *core.Release:
		p.Kind = &pb.Message_Release{Release: releaseToWire(m)}
	case *core.Locate:
		p.Kind = &pb.Message_Locate{Locate: locateToWire(m)}
	case *core.Located:
		p.Kind = &pb.Message_Located{Located: locatedToWire(m)}
	case *core.Roll:
		p.Kind = &pb.Message_Roll{Roll: rollToWire(m)}
	case *core.RollCall:
		p.Kind = &pb.Message_RollCall{RollCall: w.rollCall(m)}
	default:
		w.fail(errors.New("it has no wire form"))
	}
	return &p
}

func (r *reader) message(p *pb.Message) overlay.Message {
	switch k := p.GetKind().(type) {
	case *pb.Message_Seek:
		return r.seek(k.Seek)
	case *pb.Message_Sync:
		return r.sync(k.Sync)
	case *pb.Message_News:
		return r.news(k.News)
	case *pb.Message_Ping:
		return r.ping(k.Ping)
	case *pb.Message_Echo:
		return r.echo(k.Echo)
	case *pb.Message_Landmarks:
		return r.landmarks(k.Landmarks)
	case *pb.Message_Refer:
		return r.refer(k.Refer)
	case *pb.Message_Lease:
		return r.lease(k.Lease)
	case *pb.Message_Account:
		return r.account(k.Account)
	case *pb.Message_Receipt:
		return r.receipt(k.Receipt)
	case *pb.Message_Report:
		return r.report(k.Report)
	case *pb.Message_Plan:
		return r.plan(k.Plan)
	case *pb.Message_Ask:
		return r.ask(k.Ask)
	case *pb.Message_Reply:
		return r.reply(k.Reply)
	case *pb.Message_Invite:
		return r.invite(k.Invite)
	case *pb.Message_Book:
		return r.book(k.Book)
	case *pb.Message_Booked:
		return r.booked(k.Booked)
	case *pb.Message_Copy:
		return r.copy(k.Copy)
	case *pb.Message_Release:
		return r.release(k.Release)
	case *pb.Message_Locate:
		return r.locate(k.Locate)
	case *pb.Message_Located:
		return r.located(k.Located)
	case *pb.Message_Roll:
		return r.roll(k.Roll)
	case *pb.Message_RollCall:
		return r.rollCall(k.RollCall)
	}
	r.fail(errors.New("its kind is unknown; the sender may run a newer Grove"))
	return nil
}

// each converts a list. An empty one becomes nil.
func each[From, To any](list []From, convert func(From) To) []To {
	if len(list) == 0 {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
