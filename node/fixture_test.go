package node

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/pack"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

var writeHome = flag.Int("write-home", 0, "first write testdata/home-N.tar.gz, with this N")

const centuries = 200 * 365 * 24 * time.Hour

// The jobs of a kept home. Its archive also has an unused token, and the memberships of two other nodes.
var (
	fixtureInputs = folder{"small": "in a bundle", "large": strings.Repeat("x", mebibyte)}
	fixtureJobs   = map[string]string{
		"ended":   `echo made $1 >made; echo said >&2; printf %9000s $1; [ $1 = 1 ] || exit 7`,
		"learned": `sleep 0.05`,
		"open":    `[ $1 = 1 ] || [ $GROVE_NODE = later ] || sleep 600; echo $GROVE_NODE $(cat small) $(wc -c <large)`,
		"held":    `echo after $1`,
		"kept":    `printf %9000s kept$1`,
	}
)

func fixtureJob(name string) *job.Spec {
	spec := shell(2, fixtureJobs[name])
	spec.Name = name
	return spec
}

// makeHome returns a folder with a home and its companions.
func makeHome(t *testing.T) string {
	dir := t.TempDir()
	home, err := config.OpenHome(filepath.Join(dir, "home"))
	check(t, err)
	a := needConfinement(up(t, home, settings("first", 1)))
	a.outputs(a.submitWith(nil, fixtureJob("learned")))
	ended := a.submitWith(nil, fixtureJob("ended"))
	a.follow(ended, api.ByIndex, api.Cursor{})
	check(t, a.Collected(a.ctx, job.ID(ended)))

	member, revoked := up(t, newHome(t), a.invited(api.Terms{User: "ann"}, settings("member", 0))), up(t, newHome(t), a.invited(api.Terms{}, settings("revoked", 0)))
	_, err = a.Order(a.ctx, api.Change{Node: string(revoked.info.ID)})
	check(t, err)
	a.sees(2)
	kept := member.submitWith(nil, fixtureJob("kept"))
	member.outputs(kept)
	member.awaitSafe(kept)

	open := a.submitWith(fixtureInputs, fixtureJob("open"))
	a.awaitStatus(open, "one task has ended, and one runs", func(s api.Status) bool { return s.Succeeded == 1 && s.Running == 1 })
	held := fixtureJob("held")
	held.After = []job.ID{job.ID(open)}
	a.submitWith(nil, held)
	token := a.invited(api.Terms{Role: overlay.RoleVolunteer, Expires: centuries}, config.Node{}).Join
	a.stop()

	check(t, home.Keep(config.Node{Labels: []string{"room=7"}}, config.Offer{}))
	check(t, home.KeepWish(config.Wish{Mode: core.ModePaused}))
	check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
	for _, p := range []*peer{member, revoked} {
		p.quit()
		<-p.ended
		identity, err := trust.Open(p.home.Dir)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, p.info.Name), identity.Membership(), 0o600))
	}
	return dir
}

// archive leaves out owners and times, and fails on a file that names this machine.
func archive(t *testing.T, dir, path string) {
	host, err := os.Hostname()
	check(t, err)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	w := tar.NewWriter(zipped)
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		for _, local := range []string{filepath.Dir(dir), host} {
			const byChance = 5 // a name as short may be part of any key
			equal(t, name+" holds "+local, len(local) > byChance && bytes.Contains(data, []byte(local)), false)
		}
		check(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(data))}))
		_, err = w.Write(data)
		return err
	}))
	check(t, errors.Join(w.Close(), zipped.Close(), os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, packed.Bytes(), 0o644)))
}

func unarchive(t *testing.T, path string) string {
	packed, err := os.ReadFile(path)
	check(t, err)
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	dir := t.TempDir()
	for r := tar.NewReader(zipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		check(t, err)
		data, err := io.ReadAll(r)
		name := filepath.Join(dir, header.Name)
		check(t, errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, data, 0o600)))
	}
}

func TestEveryEarlierHomeOpens(t *testing.T) {
	t.Parallel()
	if *writeHome > 0 {
		archive(t, makeHome(t), fmt.Sprintf("testdata/home-%d.tar.gz", *writeHome))
	}
	paths, err := filepath.Glob("testdata/home-*.tar.gz")
	check(t, err)
	equal(t, "there is an archive", len(paths) > 0, true)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			dir := unarchive(t, path)
			home, err := config.OpenHome(filepath.Join(dir, "home"))
			check(t, err)
			identity, member := checkKeys(t, dir, home)
			checkRecords(t, home, identity, member)
			checkJobs(t, home, identity.ID())
		})
	}
}

func checkKeys(t *testing.T, dir string, home config.Home) (identity *trust.Identity, member overlay.ID) {
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		check(t, err)
		return data
	}
	identity, err := trust.Open(home.Dir)
	check(t, err)
	equal(t, "an admin in a grid", identity.InGrid() && identity.Role() == overlay.RoleAdmin, true)
	holder, err := identity.Check(read("member"))
	check(t, err)
	equal(t, "the member's user", holder.User, "ann")
	_, err = identity.Check(read("revoked"))
	equal(t, "the other is revoked", errors.Is(err, trust.ErrRevoked), true)

	token, err := trust.ParseToken(string(read("token")))
	check(t, err)
	joiner, err := trust.Open(t.TempDir())
	check(t, err)
	granted, err := identity.Grant(token.Secret, joiner.ID())
	check(t, errors.Join(err, joiner.Accept(token, granted)))
	equal(t, "the role of the token", joiner.Role(), overlay.RoleVolunteer)

	// The same keys found the same grid.
	bare := t.TempDir()
	copyFiles(t, home.Dir, bare, []string{"grid.key", "node.key"})
	founder, err := trust.Open(bare)
	check(t, err)
	check(t, founder.CreateGrid())
	equal(t, "the first membership", founder.Membership(), identity.Membership())
	return identity, holder.ID
}

func checkRecords(t *testing.T, home config.Home, identity *trust.Identity, member overlay.ID) {
	remembered, err := config.LoadBackground(home, func(string) string { return "" })
	check(t, err)
	equal(t, "labels", remembered.Labels, []string{"room=7"})
	wish, err := home.Wish()
	check(t, err)
	equal(t, "the owner's wish", wish.Mode, core.ModePaused)
	learned, err := (&ledger.LearnedFile{Path: filepath.Join(home.Dir, "learned")}).Load()
	check(t, err)
	equal(t, "run times and a link were learned", len(learned.Runtime) > 0 && len(learned.Links) > 0, true)

	l, err := ledger.Open(filepath.Join(home.Dir, "ledger.db"), hclog.NewNullLogger())
	check(t, err)
	defer func() { check(t, l.Close()) }()
	profile, err := l.Profile()
	check(t, err)
	equal(t, "settings", fmt.Sprint(profile.Name, profile.Site, profile.Cluster, profile.Slots), "firstsitelab1")
	mem, err := l.Memory()
	check(t, err)
	equal(t, "the member is a peer", len(mem.Peers) > 0 && mem.Peers[0].ID == member, true)
	summaries := l.Entries()
	equal(t, "jobs", len(summaries), len(fixtureJobs))
	for _, s := range summaries {
		m, err := l.Manifest(s.ID)
		check(t, err)
		equal(t, "the command of "+s.Name, m.Args, fixtureJob(s.Name).Args)
		// A peer would still take its signature.
		codec := wire.NewCodec(identity)
		sent, err := codec.Encode(&core.Lease{Job: m.ID, Manifest: m, Lessor: m.Origin, Origin: m.Origin})
		check(t, err)
		_, err = codec.Decode(sent)
		check(t, err)
	}
}

func checkJobs(t *testing.T, home config.Home, id overlay.ID) {
	check(t, home.KeepWish(config.Wish{}))
	forever := defaultRetention
	forever.ownLife, forever.copyLife = centuries, centuries
	// Off the network, because the ports that it remembers may be anyone's by now.
	a := launch(t, Options{Home: home, Settings: config.Node{Name: "later"}, Background: true, offline: true, retention: forever}).connected()
	equal(t, "the node", a.info.ID, id)
	status := func(name string) api.Status {
		s, err := a.Status(a.ctx, name)
		check(t, err)
		return s
	}
	idOf := func(name string) string { return string(status(name).ID) }

	ended := idOf("ended")
	results, _ := a.follow(ended, api.ByIndex, api.Cursor{})
	equal(t, "results, and whether collected", []any{len(results), status("ended").Collected}, []any{2, true})
	for k, r := range results {
		equal(t, "code, stdout and stderr", []any{r.Code, string(a.stdout(ended, r)), string(r.Stderr.Inline)}, []any{7 * k, fmt.Sprintf("%9000d", k+1), "said\n"})
		files := pack.NewReader(bytes.NewReader(r.Files.Inline))
		entry, err := files.Next()
		check(t, err)
		made, err := io.ReadAll(files)
		check(t, err)
		equal(t, "the created file", entry.Path+": "+string(made), fmt.Sprintf("made: made %d\n", k+1))
	}
	equal(t, "another node's job", a.outputs(idOf("kept")), []string{"kept1", "kept2"})
	equal(t, "the job that was under way", a.outputs(idOf("open")), []string{"first in a bundle 1048576", "later in a bundle 1048576"})
	equal(t, "the job that waited for it", a.outputs(idOf("held")), []string{"after 1", "after 2"})

	a.stop()
	equal(t, "warnings", strings.Count(a.log.String(), "[WARN]")+strings.Count(a.log.String(), "[ERROR]"), 0)
	idle := launch(t, Options{Home: home, Settings: config.Node{Slots: new(config.Slots(0))}, Background: true, offline: true, retention: forever}).connected()
	like, err := idle.Status(idle.ctx, idle.submitWith(nil, fixtureJob("learned")))
	check(t, err)
	if e := like.Estimate; e == nil || e.Basis != api.BasisHistory {
		t.Errorf("a job like an earlier one has the estimate %+v", e)
	}
}
