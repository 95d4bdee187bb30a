package node

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
)

const (
	// claimGrace is how long a node that lacks some input waits to start fetching it.
	// Others can hear that it is the holder before it does.
	claimGrace = 2 * time.Second
	// waitEvery is how often a node that is busy getting content tells an asker to wait.
	waitEvery = stallTimeout / 6
)

// serveStream answers a bulk stream that a peer opened.
func (n *node) serveStream(peer overlay.ID, role overlay.Role, stream io.ReadWriteCloser) error {
	watched := watchedStream{stream, time.AfterFunc(serveTimeout, func() { _ = stream.Close() }), serveTimeout}
	defer watched.watchdog.Stop()
	var first [1]byte
	if _, err := io.ReadFull(watched, first[:]); err != nil {
		return err
	}
	select {
	case <-n.ready:
	case <-n.life.Done():
		return errStopping
	}
	switch purpose(first[0]) {
	case forOutputs:
		return n.outbox.serve(watched, n.mayFetch(peer, role))
	case forJobs:
		return n.serveCall(peer, stream)
	case forInputs:
		return answerRequest(watched, func(request transfer.Request, out *transfer.Sender) error { return n.sendInputs(role, request, out) })
	case forCheckpoints:
		return n.sendCheckpoints(role, watched)
	case forGang:
		n.runner.ServeGang(peer, stream)
		return nil
	}
	return fmt.Errorf("a stream has the unknown purpose %d", first[0])
}

// answerRequest tells the asker of a failure, but only a Refusal's words leave the node.
func answerRequest(stream io.ReadWriter, send func(transfer.Request, *transfer.Sender) error) error {
	request, err := transfer.ReadRequest(stream)
	if err != nil {
		return err
	}
	out := transfer.NewSender(stream)
	var refusal transfer.Refusal
	if err = send(request, out); err != nil && !errors.As(err, &refusal) {
		refusal = transfer.Refusal(content.ErrMissing.Error())
	}
	return errors.Join(err, out.Close(refusal))
}

// mayFetch returns the test of which blobs a peer gets. An undelivered output goes to any member that knows its
// hash, because a keeper may have taken over since its parcel was made. A job's other copies get all of its blobs.
func (n *node) mayFetch(peer overlay.ID, role overlay.Role) func(blobKey) bool {
	var shares bool // a request is about one job
	return func(key blobKey) bool {
		if role < overlay.RoleMember {
			return false
		}
		if shares || n.outbox.owes(key) {
			return true
		}
		return n.do(n.life, func() { shares = n.core.SharesWith(key.job, peer) }) == nil && shares
	}
}

// serve sends only the blobs that are allowed.
func (o *outbox) serve(stream io.ReadWriter, allowed func(blobKey) bool) error {
	return answerRequest(stream, func(request transfer.Request, out *transfer.Sender) error {
		for _, w := range request.Wants {
			if !allowed(blobKey{request.Job, w.Hash}) {
				return transfer.Refusal("no result for you names that output")
			}
			if err := o.send(out, request.Job, w); err != nil {
				return err
			}
		}
		return nil
	})
}

func (o *outbox) send(out *transfer.Sender, id job.ID, w transfer.Want) error {
	file, err := o.blobs.Open(id, w.Hash)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return out.Send(w, info.Size(), io.NewSectionReader(file, w.From, info.Size()-w.From))
}

func (n *node) sendInputs(role overlay.Role, request transfer.Request, out *transfer.Sender) error {
	defer n.stocks.use(request.Job)()
	ctx, cancel := context.WithCancel(n.life)
	defer cancel()
	go n.reassure(ctx, cancel, out)
	if role < overlay.RoleMember {
		if err := n.admitVolunteer(ctx, request); err != nil {
			return err
		}
	}
	r := n.content.Reader()
	defer r.Close()
	for _, w := range request.Wants {
		if !n.content.Has(w.Hash) {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		size, rest, err := r.Follow(ctx, w.Hash, w.From, claimGrace)
		if err != nil {
			return err
		}
		if err := out.Send(w, size, rest); err != nil {
			return err
		}
	}
	return nil
}

// reassure keeps an asker waiting while this node makes progress, and only then: two
// nodes that wait for each other must both give up, and turn to the origin.
func (n *node) reassure(ctx context.Context, gone func(), out *transfer.Sender) {
	tick := time.NewTicker(waitEvery)
	defer tick.Stop()
	for seen := n.content.Progress(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if now := n.content.Progress(); now != seen {
			if seen = now; out.Wait() != nil {
				gone()
			}
		}
	}
}

// givenToVolunteer reports whether a volunteer's request shows that it was given some of a job.
// The lessor alone knows to whom it leased, but any node may be the nearest that has an input.
func givenToVolunteer(m *job.Manifest, request transfer.Request) bool {
	return m.Volunteers && subtle.ConstantTimeCompare([]byte(m.Pass), []byte(request.Pass)) == 1
}

// admitVolunteer allows only the inputs of a job that the volunteer was given. Members may
// run any job, and so may ask for any input.
func (n *node) admitVolunteer(ctx context.Context, request transfer.Request) error {
	const refusal = transfer.Refusal("a volunteer gets only the inputs of a job that it was given, from a node that has a part in it")
	var revisions []*stock
	for began := time.Now(); ; time.Sleep(claimGrace / 20) {
		err := n.do(ctx, func() {
			if m := n.core.Manifest(request.Job); m != nil && len(m.Inputs.Parts) > 0 {
				n.stocks.of(m)
			}
			revisions = n.stocks.all(request.Job)
		})
		if err != nil {
			return err
		}
		if len(revisions) > 0 || time.Since(began) > claimGrace {
			break
		}
	}
	for _, w := range request.Wants {
		if !slices.ContainsFunc(revisions, func(s *stock) bool { return givenToVolunteer(s.manifest, request) && n.lists(ctx, s, w.Hash) }) {
			return refusal
		}
	}
	return nil
}

// lists reports whether h is among the inputs of a stock's job.
func (n *node) lists(ctx context.Context, s *stock, h job.Hash) bool {
	parts := s.manifest.Inputs.Parts
	if listed := s.listed.Load(); listed != nil && (*listed)[h] {
		return true
	} else if named := slices.ContainsFunc(parts, func(p job.Part) bool { return p.Hash == h }); named || listed != nil {
		return named
	}
	_ = n.content.Await(ctx, []catalog.Content{{Hash: parts[0].Hash}}) // else the next line fails
	files, err := s.catalog(n.content)
	if err != nil {
		return false
	}
	listed := map[job.Hash]bool{}
	for _, c := range files.All() {
		listed[c.Hash] = true
	}
	s.listed.Store(&listed)
	return listed[h]
}
