package node

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay/trust"
)

// keyFiles are those that docs/storage.md says to back up.
var keyFiles = []string{"grid.key", "node.key", "membership.json", "orders.json"}

func copyFiles(t *testing.T, from, to string, names []string) {
	t.Helper()
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(from, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(to, name), data, 0o600))
	}
}

func TestTheGridsKeyIsRestoredOnAnotherMachine(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/storage.md")
	check(t, err)
	equal(t, "the manual names these files", bytes.Contains(manual, []byte(strings.Join(keyFiles, " "))), true)

	a := up(t, newHome(t), settings("a", 0))
	join := func(admin *peer, name string) *peer {
		return up(t, newHome(t), admin.invited(api.Terms{}, settings(name, 1)))
	}
	revoke := func(admin, p *peer) {
		_, err := admin.Order(admin.ctx, api.Change{Node: string(p.info.ID)})
		check(t, err)
		refused(t, p.result(), api.Refused, "revoked")
	}
	b, early, late := join(a, "b"), join(a, "early"), join(a, "late")
	a.sees(4)
	revoke(a, early)
	restored := newHome(t)
	copyFiles(t, a.home.Dir, restored.Dir, keyFiles)
	revoke(a, late)
	b.sees(2)
	a.stop()

	again := up(t, restored, settings("a", 0))
	again.logged("had no ledger")
	equal(t, "the node", []string{string(again.info.ID), again.info.Role}, []string{string(a.info.ID), "admin"})
	// It is at another address, so one member is told where.
	b.stop()
	b = up(t, b.home, again.invited(api.Terms{}, config.Node{}))
	again.sees(2)
	b.sees(2)
	c := join(again, "c")
	b.sees(3)
	revoke(again, c)
	b.sees(2)
	identity, err := trust.Open(restored.Dir)
	check(t, err)
	equal(t, "revoked before and after the backup", identity.Book().Gone(early.info.ID) && identity.Book().Gone(late.info.ID), true)
}

func TestARestoredHomeStartsWithAHigherCountThanPeersKnow(t *testing.T) {
	backup := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	stored := leastBoot(backup, false)
	known := max(stored+1, leastBoot(backup.Add(time.Hour), false)) + 3 // it restarted four times an hour later
	for what, boot := range map[string]uint32{
		"restored": max(stored+1, leastBoot(backup.Add(time.Hour+4*time.Minute), false)),
		"lost":     leastBoot(backup.Add(time.Hour), true),
	} {
		equal(t, what, boot > known, true)
	}
	equal(t, "with a clock far ahead", leastBoot(backup.AddDate(40, 0, 0), false), 0)
	equal(t, "with a clock far behind", leastBoot(time.Unix(0, 0), false), 0)
}

func TestADamagedStateFileIsNamedAndKeptAndHasAWayForward(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 1))
	id := a.script(1, `printf %9000s kept`)
	a.outputs(id)
	b := up(t, newHome(t), a.invited(api.Terms{}, settings("b", 0)))
	_, err := a.Order(a.ctx, api.Change{Node: string(b.info.ID)})
	check(t, err)
	_ = b.result() // it says that it was revoked
	a.stop()

	damages := map[string]func([]byte) []byte{
		"empty":     func([]byte) []byte { return []byte{} },
		"truncated": func(whole []byte) []byte { return whole[:min(len(whole)/2, 10_000)] },
		"corrupt": func(whole []byte) []byte {
			spoiled := bytes.Clone(whole)
			for at := 40; at < len(whole); at += 50 { // past the version
				spoiled[at] ^= 2
			}
			return spoiled
		},
	}
	for _, name := range []string{"ledger.db", "node.key", "membership.json", "orders.json"} {
		path := filepath.Join(a.home.Dir, name)
		whole, err := os.ReadFile(path)
		check(t, err)
		for how, damage := range damages {
			check(t, os.WriteFile(path, damage(whole), 0o600))
			err := launch(t, Options{Home: a.home}).result()
			if err == nil || !strings.Contains(err.Error(), path+" is damaged") || !strings.Contains(err.Error(), "restore it from a backup") {
				t.Errorf("%s %s: %v", how, name, err)
			}
			after, err := os.ReadFile(path)
			check(t, err)
			equal(t, how+" "+name+" is as it was", bytes.Equal(after, damage(whole)), true)
		}
		check(t, os.WriteFile(path, whole, 0o600))
	}

	// One way forward is to move the ledger aside, and the other to put it back whole.
	aside, moved := t.TempDir(), []string{"ledger.db", "blobs", "inputs"}
	for _, name := range moved {
		check(t, os.Rename(filepath.Join(a.home.Dir, name), filepath.Join(aside, name)))
	}
	bare := up(t, a.home, settings("a", 1))
	bare.logged("had no ledger")
	equal(t, "the node", bare.info.ID, a.info.ID)
	bare.stop()
	for _, name := range moved {
		check(t, os.RemoveAll(filepath.Join(a.home.Dir, name)))
		check(t, os.Rename(filepath.Join(aside, name), filepath.Join(a.home.Dir, name)))
	}
	equal(t, "the old job's output", up(t, a.home, config.Node{}).outputs(id), []string{"kept"})
}
