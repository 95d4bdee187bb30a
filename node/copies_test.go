package node

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/overlay"
)

// keepsNoCopy makes a member only a worker, for tests of what workers store.
var keepsNoCopy = retention{diskShare: 1}

func (p *peer) awaitSafe(id string) {
	p.t.Helper()
	p.awaitStatus(id, "the job is safe", func(s api.Status) bool { return s.Safe })
}

func (p *peer) lists(list func(*client.Client) ([]api.Status, error)) (ids []string) {
	p.t.Helper()
	jobs, err := list(p.Client)
	check(p.t, err)
	for _, s := range jobs {
		ids = append(ids, string(s.ID))
	}
	return ids
}

func TestOnlyAJobsUserAndAdminsReachIt(t *testing.T) {
	t.Parallel()
	admin := up(t, newHome(t), settings("admin", 0))
	as := func(user, name string, role overlay.Role) *peer {
		return up(t, newHome(t), admin.invited(api.Terms{Role: role, User: user}, settings(name, 0)))
	}
	laptop, bob := as("ann", "laptop", overlay.RoleMember), as("bob", "bob", overlay.RoleMember)
	laptop.sees(3)
	spec := shell(1, `true`)
	spec.Name = "sweep"
	id, err := laptop.Submit(laptop.ctx, spec)
	check(t, err)
	laptop.awaitStatus("sweep", "bob keeps it", func(s api.Status) bool { return s.Safe && len(s.Keepers) == 2 })
	phone := as("ann", "phone", overlay.RoleVolunteer)
	phone.sees(4)

	own := func(c *client.Client) ([]api.Status, error) { return c.Jobs(t.Context()) }
	all := func(c *client.Client) ([]api.Status, error) { return c.AllJobs(t.Context()) }
	equal(t, "the user's jobs", phone.lists(own), []string{string(id)})
	equal(t, "a keeper's jobs", bob.lists(own), nil)
	equal(t, "an admin's own jobs", admin.lists(own), nil)
	equal(t, "an admin's view", admin.lists(all), []string{string(id)})
	_, err = bob.AllJobs(bob.ctx)
	refused(t, err, api.Refused, "only an admin")
	_, err = admin.Status(admin.ctx, job.Last)
	refused(t, err, api.NotFound, "no last job")
	for _, ref := range []string{string(id), string(id[:4]), "sweep"} {
		for _, p := range []*peer{phone, admin} {
			s, err := p.Status(p.ctx, ref)
			check(t, err)
			equal(t, "the origin", s.Origin, api.Holder{ID: laptop.info.ID, Name: "laptop"})
		}
		_, err := bob.Cancel(bob.ctx, ref)
		refused(t, err, api.NotFound, "no job")
	}

	// A node that goes straight to a holder is turned down there.
	stranger, holder := admin.guest(api.Terms{Role: overlay.RoleMember, User: "eve"})
	for route := range stranger.jobRoutes() {
		response, err := stranger.call(admin.ctx, holder, route, map[string][]string{api.ParamJob: {string(id)}}, nil)
		check(t, err)
		check(t, response.Body.Close())
		equal(t, string(route), response.StatusCode, api.Errorf(api.NotFound, "").HTTPStatus())
	}

	why, err := phone.Why(phone.ctx, "sweep")
	check(t, err)
	equal(t, "queued", why.Queued, 1)
	s, err := phone.Cancel(phone.ctx, job.Last)
	check(t, err)
	equal(t, "cancelled", s.State, api.StateCancelled)
	for _, p := range []*peer{admin, phone} {
		check(t, p.Collected(p.ctx, id))
		s, err = laptop.Status(laptop.ctx, "sweep")
		check(t, err)
		equal(t, "collected by "+p.info.Name, s.Collected, p == phone)
	}
}

func TestAKeeperIsReplacedAfterItsJobHasEnded(t *testing.T) {
	t.Parallel()
	start := func(s config.Node) *peer {
		return launch(t, Options{Home: newHome(t), Settings: s, tendEvery: 2 * time.Millisecond}).connected()
	}
	origin := start(settings("origin", 1))
	first := start(origin.invited(api.Terms{Role: overlay.RoleMember}, settings("first", 0)))
	origin.sees(2)
	id := origin.script(1, `printf %9000s result`)
	origin.awaitStatus(id, "it has ended, and is safe", func(s api.Status) bool { return s.Safe && s.Succeeded == 1 })
	eventually(t, "the keeper has the output", func() bool { return first.files() == 1 })
	late := origin.invited(api.Terms{Role: overlay.RoleAdmin}, settings("second", 0))
	time.Sleep(500 * time.Millisecond) // for the copies to agree, and the core to forget the job

	first.stop()
	second := start(late)
	eventually(t, "another member has the output", func() bool { return second.files() == 1 })
	second.awaitSafe(id)
	origin.stop()
	equal(t, "the output", second.outputs(id), []string{"result"})
}

func TestANodeThatLeavesKeepsOnlyItsOwnJobs(t *testing.T) {
	t.Parallel()
	origin := up(t, newHome(t), settings("origin", 1))
	keeper := up(t, newHome(t), origin.invited(api.Terms{Role: overlay.RoleMember}, settings("keeper", 1)))
	origin.sees(2)
	theirs := origin.submitWith(folder{"data": noise(1, 1<<20)}, shell(1, `printf %9000s theirs`))
	origin.outputs(theirs)
	origin.awaitSafe(theirs)
	eventually(t, "the keeper has the input and the output", func() bool { return keeper.files() == 2 })
	origin.stop()
	own := keeper.script(1, `printf %9000s own`)
	keeper.outputs(own)

	_, err := keeper.Leave(keeper.ctx, false)
	refused(t, err, api.Refused, "keeps job "+theirs)
	_, err = keeper.Leave(keeper.ctx, true)
	check(t, err)
	check(t, keeper.result())
	_, cached := keeper.stored()
	equal(t, "files and cached bytes", []int{keeper.files(), int(cached)}, []int{1, 0})

	keeper = up(t, keeper.home, settings("keeper", 1))
	equal(t, "the jobs in its next grid", keeper.lists(func(c *client.Client) ([]api.Status, error) { return c.AllJobs(t.Context()) }), []string{own})
	equal(t, "its own output", keeper.outputs(own), []string{"own"})
}

func TestADamagedOutputIsMendedFromAKeeperOrElseRefused(t *testing.T) {
	t.Parallel()
	origin := up(t, newHome(t), settings("origin", 1))
	keeper := up(t, newHome(t), origin.invited(api.Terms{Role: overlay.RoleMember}, settings("keeper", 0)))
	origin.sees(2)
	id := origin.script(1, `printf %9000s right`)
	results, _ := origin.follow(id, api.ByIndex, api.Cursor{})
	origin.awaitSafe(id)
	eventually(t, "the keeper has the output", func() bool { return keeper.files() == 1 })
	blobs, err := filepath.Glob(filepath.Join(origin.home.Dir, "blobs", "v1", "*", "*"))
	check(t, err)
	damage := func() {
		check(t, os.WriteFile(blobs[0], fmt.Appendf(nil, "%9000s", "wrong"), 0o600))
		check(t, os.Chtimes(blobs[0], time.Time{}, time.Unix(1, 0))) // a file's clock is coarse
	}

	damage()
	equal(t, "after damage", origin.outputs(id), []string{"right"})
	check(t, os.Remove(blobs[0]))
	equal(t, "after removal", origin.outputs(id), []string{"right"})
	keeper.stop()
	damage()
	_, err = origin.Blob(origin.ctx, job.ID(id), *results[0].Stdout.Hash)
	refused(t, err, api.Missing, "damaged")
}

// files counts the blobs and the lists of kept inputs in a home.
func (p *peer) files() int {
	blobs, _ := filepath.Glob(filepath.Join(p.home.Dir, "blobs", "v1", "*", "*"))
	keeps, _ := filepath.Glob(filepath.Join(p.home.Dir, "inputs", "v1", "*.keep"))
	return len(blobs) + len(keeps)
}

func TestOnlyCollectedJobsExpireAndRmReachesTheKeepers(t *testing.T) {
	t.Parallel()
	brief := defaultRetention
	brief.copyLife, brief.copies = time.Nanosecond, 2
	keeper := launch(t, Options{Home: newHome(t), Settings: settings("keeper", 0), retention: brief, tendEvery: time.Millisecond}).connected()
	origin := up(t, newHome(t), keeper.invited(api.Terms{Role: overlay.RoleMember}, settings("origin", 1)))
	origin.sees(2)
	finished := func(text string) string {
		id := origin.submitWith(folder{"data": text}, shell(1, `printf %9000s "$(cat data)"`))
		origin.follow(id, api.ByIndex, api.Cursor{})
		return id
	}
	read, unread := finished("read"), finished("unread")
	origin.awaitSafe(read)
	origin.awaitSafe(unread)
	eventually(t, "the keeper has both jobs' files", func() bool { return keeper.files() == 4 })

	safety, err := origin.Safety(origin.ctx, job.ID(finished("one too many")))
	check(t, err)
	equal(t, "a job past the keeper's limit is safe", safety.Safe, false)
	_, err = origin.Remove(origin.ctx, job.Last, true)
	check(t, err)

	check(t, origin.Collected(origin.ctx, job.ID(read)))
	eventually(t, "the collected job expires", func() bool { return keeper.files() == 2 })
	origin.stop()
	results, _ := keeper.follow(unread, api.ByIndex, api.Cursor{})
	equal(t, "the uncollected output", len(keeper.stdout(unread, results[0])), 9000)

	origin = up(t, origin.home, settings("origin", 1))
	_, err = origin.Remove(origin.ctx, unread, true)
	check(t, err)
	eventually(t, "the removed job's files go", func() bool { return keeper.files() == 0 })
	equal(t, "the origin's files of the collected job", origin.files(), 2)
}

func TestALostKeeperIsReplacedByOneThatCanFinishTheJob(t *testing.T) {
	t.Parallel()
	admin := launch(t, Options{Home: newHome(t), Settings: settings("admin", 0), retention: keepsNoCopy}).connected()
	join := func(name string, slots config.Slots) *peer {
		return up(t, newHome(t), admin.invited(api.Terms{Role: overlay.RoleMember, User: "ann"}, settings(name, slots)))
	}
	origin, first := join("origin", 0), join("first", 0)
	origin.sees(3)
	id := origin.submitWith(folder{"data": "kept"}, shell(1, `printf %9000s "$(cat data)"`))
	keptBy := func(p *peer) {
		origin.awaitStatus(id, p.info.Name+" keeps the job", func(s api.Status) bool {
			return s.Safe && slices.ContainsFunc(s.Keepers, func(h api.Holder) bool { return h.ID == p.info.ID })
		})
	}
	keptBy(first)
	second := join("second", 0)
	origin.sees(4)
	first.stop()
	origin.awaitStatus(id, "the job is not safe, or has its new keeper", func(s api.Status) bool { return !s.Safe || len(s.Keepers) > 1 })
	keptBy(second)
	origin.stop()

	worker := needConfinement(join("worker", 1))
	worker.awaitStatus(id, "the job ends", func(s api.Status) bool { return s.State.Ended() })
	equal(t, "the output", worker.outputs(id), []string{"kept"})
	check(t, worker.Collected(worker.ctx, job.ID(id)))
	_, err := worker.Remove(worker.ctx, id, false)
	refused(t, err, api.Invalid, "would run its tasks again")
}

func TestWhatExpires(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	stored := func(id job.ID, isCopy bool, collected time.Duration) *ledger.Entry {
		s := &ledger.Entry{ID: id, Copy: isCopy, Done: true, Settled: true, Bytes: 10}
		if collected > 0 {
			s.CollectedAt = now.Add(-collected)
		}
		return s
	}
	orphan, unsettled := stored("orphan", true, 8*day), stored("unsettled", false, 100*day)
	orphan.Term.Coordinator, unsettled.Settled = "keeper", false
	jobs := []*ledger.Entry{
		stored("own", false, 0), stored("own 1", false, day), stored("own 8", false, 8*day), stored("own 91", false, 91*day), unsettled,
		stored("copy", true, 0), stored("copy 1", true, day), stored("copy 8", true, 8*day), orphan,
	}
	expired := func(r retention, room balancer.Bytes) (ids []job.ID, _ balancer.Bytes) {
		due, left := r.expired(jobs, room, now)
		for _, s := range due {
			ids = append(ids, s.ID)
		}
		return ids, left.bytes
	}
	ids, room := expired(defaultRetention, 1000)
	equal(t, "by age", ids, []job.ID{"own 91", "copy 8"})
	equal(t, "room", room, 970)
	tight := defaultRetention
	tight.ownJobs = 1
	ids, room = expired(tight, 10)
	equal(t, "past the limits", ids, []job.ID{"own 91", "own 8", "copy 8", "copy 1"})
	equal(t, "room", room, -10)
}

func TestTheRecentJobsOfAUsersNodesAreCountedOnceAndTheUnfinishedComeFirst(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	b := up(t, newHome(t), a.invited(api.Terms{Role: overlay.RoleMember, User: "ann"}, settings("b", 0)))
	c := up(t, newHome(t), a.invited(api.Terms{Role: overlay.RoleMember, User: "ann"}, settings("c", 0)))
	b.sees(3)
	c.sees(3)
	waiting := b.script(1, "true")
	var ended []job.ID
	for range api.MaxRecent + 2 {
		time.Sleep(time.Millisecond) // the unit of a job's time
		status, err := b.Cancel(b.ctx, b.script(1, "true"))
		check(t, err)
		ended = append(ended, status.ID)
	}
	b.awaitSafe(waiting)
	want := append([]job.ID{job.ID(waiting)}, ended[3:]...)
	slices.Reverse(want)
	for _, p := range []*peer{b, c} {
		var recent api.Recent
		eventually(t, "the keepers have heard of every end", func() (agreed bool) {
			var err error
			recent, err = p.Recent(p.ctx)
			check(t, err)
			return recent.Unfinished == 1
		})
		var ids []job.ID
		for _, s := range recent.Jobs {
			ids = append(ids, s.ID)
		}
		equal(t, "the jobs", ids, want)
		equal(t, "their total", recent.Total, len(ended)+1)
	}
}
