package wire

import (
	"errors"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

// passed returns what a node makes of another's message.
func passed[M overlay.Message](t *testing.T, from, to *Codec, m M) (M, error) {
	t.Helper()
	data, err := from.Encode(m)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := to.Decode(data)
	got, _ := decoded.(M)
	return got, err
}

func TestRecordsAreHeldToOrders(t *testing.T) {
	g := newGrid(t)
	admin, member := g.admin.identity, g.member.identity
	record := filled[*overlay.Member](g.member, 0)
	news := &overlay.News{Group: overlay.Grid, Members: []*overlay.Member{record}}
	account := filled[*core.Account](g.member, 0)

	if err := admin.Assign(member.ID(), overlay.RoleVolunteer, nil); err != nil {
		t.Fatal(err)
	}
	if got, err := passed(t, g.member, g.admin, news); err != nil || got.Members[0].Role != overlay.RoleVolunteer {
		t.Errorf("after a demotion: %+v, %v", got, err)
	}

	if err := admin.Revoke(member.ID(), nil); err != nil {
		t.Fatal(err)
	}
	if got, err := passed(t, g.member, g.admin, news); err != nil || len(got.Members) > 0 {
		t.Errorf("a revoked node is in the news: %+v, %v", got, err)
	}
	if _, err := passed(t, g.member, g.admin, &overlay.Seek{Seeker: record}); !errors.Is(err, trust.ErrRevoked) {
		t.Errorf("a revoked node's Seek: %v", err)
	}
	if got, err := passed(t, g.member, g.admin, account); err != nil || got.Batches[0].Results[0].Outcome != job.Lost {
		t.Errorf("a revoked node's results: %+v, %v", got, err)
	}
}

func TestABatchSpeaksOnlyForItsAuthor(t *testing.T) {
	g := newGrid(t)
	for cause, spoil := range map[string]func(*job.Batch){
		"invitation": func(b *job.Batch) { b.Invitation = g.admin.identity.Invitation() },
		"verdict":    func(b *job.Batch) { b.Results[0].Outvoted = []string{"honest"} },
	} {
		account := filled[*core.Account](g.member, 0)
		spoil(account.Batches[0])
		if _, err := passed(t, g.member, g.admin, account); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want a refusal of its %s", err, cause)
		}
	}
}
