package node

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/transfer"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/p2p"
	"github.com/grovegrid/grove/overlay/trust"
)

// deaf is a peer that only asks.
type deaf struct{}

func (deaf) Linked(overlay.Contact, time.Duration)                 {}
func (deaf) Unlinked(overlay.ID)                                   {}
func (deaf) Received(overlay.ID, overlay.Role, []byte)             {}
func (deaf) Heard(overlay.ID, overlay.Role, overlay.Group, []byte) {}
func (deaf) Bulk(overlay.ID, overlay.Role, io.ReadWriteCloser)     {}

// guest joins p's grid with only what it takes to open streams, and returns p's address too.
func (p *peer) guest(terms api.Terms) (*node, overlay.Contact) {
	t := p.t
	identity, err := trust.Open(t.TempDir())
	check(t, err)
	network, err := p2p.Listen(p2p.Config{Identity: identity, Listen: []string{"/ip4/127.0.0.1/tcp/0"}, Log: hclog.NewNullLogger(), Handler: deaf{}})
	check(t, err)
	t.Cleanup(func() { check(t, network.Close()) })
	token, err := p.Invite(p.ctx, terms)
	check(t, err)
	inviter, err := network.Redeem(p.ctx, token)
	check(t, err)
	return &node{network: network, identity: identity}, inviter
}

// asker returns a function that reports whether p sends some content to a node of that role, which shows that pass.
func (p *peer) asker(role overlay.Role, pass string) func(id string, why purpose, h job.Hash) bool {
	t := p.t
	n, inviter := p.guest(api.Terms{Role: role})
	return func(id string, why purpose, h job.Hash) bool {
		t.Helper()
		request := transfer.Request{Job: job.ID(id), Pass: pass, Wants: []transfer.Want{{Hash: h}}}
		err := n.download(context.Background(), inviter, why, request, func(_ int, _ int64, rest io.Reader) error {
			data, err := io.ReadAll(rest)
			equal(t, "hash", job.Hash(sha256.Sum256(data)), h)
			return err
		})
		if !errors.As(err, new(transfer.Refusal)) {
			check(t, err)
		}
		return err == nil
	}
}

// passes stops p, and returns the passes of some of its jobs.
func (p *peer) passes(ids ...string) (passes []string) {
	p.t.Helper()
	p.stop()
	l, err := ledger.Open(filepath.Join(p.home.Dir, "ledger.db"), hclog.NewNullLogger())
	check(p.t, err)
	defer func() { check(p.t, l.Close()) }()
	for _, id := range ids {
		m, err := l.Manifest(job.ID(id))
		check(p.t, err)
		passes = append(passes, m.Pass)
	}
	return passes
}

func TestOnlyNodesThatMayRunAJobGetItsFiles(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 1))
	results, _ := a.follow(a.script(1, `printf %9000s secret`), api.ByIndex, api.Cursor{})
	status, err := a.Status(a.ctx, job.Last)
	check(t, err)

	private, public := folder{"data": "private"}, folder{"own/1": "public"}
	forMembers, forAll := shell(1, `sleep 60`), shell(1, `sleep 60`)
	forAll.Volunteers = true
	closed, open := a.submitWith(private, forMembers), a.submitWith(public, forAll)
	hash := func(text string) job.Hash { return sha256.Sum256([]byte(text)) }

	passes := a.passes(open, closed)
	a = up(t, a.home, settings("a", 1))

	member, volunteer := a.asker(overlay.RoleMember, ""), a.asker(overlay.RoleVolunteer, passes[0])
	equal(t, "a volunteer, of a job that it was not given", a.asker(overlay.RoleVolunteer, "")(open, forInputs, hash("public")), false)
	demoted := a.asker(overlay.RoleVolunteer, passes[1])
	equal(t, "a volunteer, with another job's pass", demoted(open, forInputs, hash("public")), false)
	equal(t, "a member, an input", member(closed, forInputs, hash("private")), true)
	equal(t, "a member, an output", member(string(status.ID), forOutputs, *results[0].Stdout.Hash), false)
	equal(t, "a volunteer, its job's catalog", volunteer(open, forInputs, public.catalog(t, 1).Hash()), true)
	equal(t, "a volunteer, its job's input", volunteer(open, forInputs, hash("public")), true)
	equal(t, "a volunteer, a members' input", demoted(closed, forInputs, hash("private")), false)
	equal(t, "a volunteer, a members' catalog", demoted(closed, forInputs, private.catalog(t, 1).Hash()), false)
	equal(t, "a volunteer, the same under its own job", volunteer(open, forInputs, hash("private")), false)
	equal(t, "a volunteer, under no job", volunteer("none", forInputs, hash("public")), false)
}
