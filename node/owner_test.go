package node

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// fakeOwner is away from a machine on mains power, at noon on a Monday, until a test says otherwise.
type fakeOwner struct {
	computing, squeezing, unplugged atomic.Bool
	hoursLater                      atomic.Int64
}

func (o *fakeOwner) now() time.Time {
	return time.Date(2027, 1, 4, 12+int(o.hoursLater.Load()), 0, 0, 0, time.UTC)
}

func (o *fakeOwner) senses() *senses {
	return &senses{
		idleness: func(func() time.Duration) func() (float64, error) { return func() (float64, error) { return 100, nil } },
		pressure: func(func() time.Duration) func() (float64, bool, error) {
			return func() (float64, bool, error) {
				if o.computing.Load() {
					return 0, o.squeezing.Load(), nil
				}
				return 100, o.squeezing.Load(), nil
			}
		},
		onBattery: func() (bool, error) { return o.unplugged.Load(), nil },
		clock:     o.now,
	}
}

// visit is an origin with no slots, and a host with one slot and an owner. Tasks can read a folder of signs.
type visit struct {
	t            *testing.T
	wires        *wires
	signs        string
	owner        fakeOwner
	origin, host *peer
	options      Options // the host's
}

func newVisit(t *testing.T, adjust ...func(*config.Node)) *visit {
	t.Parallel()
	v := &visit{t: t, wires: newWires(), signs: t.TempDir()}
	v.origin = v.wires.up(t, Options{Settings: settings("origin", 0)})
	v.options = Options{Home: newHome(t), Settings: v.invited("host", overlay.RoleMember), senses: v.owner.senses()}
	for _, f := range adjust {
		f(&v.options.Settings)
	}
	v.host = v.wires.up(t, v.options)
	v.options.Settings.Join = ""
	return v
}

func (v *visit) invited(name string, role overlay.Role) config.Node {
	s := v.origin.invited(api.Terms{Role: role}, settings(name, 1))
	s.SharesRW = []string{v.signs}
	return s
}

func (v *visit) sign(name string) string { return filepath.Join(v.signs, name) }

func (v *visit) awaitSign(name string) {
	v.t.Helper()
	eventually(v.t, "a task leaves the sign "+name, func() bool { _, err := os.Stat(v.sign(name)); return err == nil })
}

// waiting is a job whose tasks say where they began, and end at the sign "go".
func (v *visit) waiting(tasks uint32) string {
	v.t.Helper()
	id := v.origin.submitWith(nil, shell(tasks, fmt.Sprintf(`cd %s; : >$GROVE_NODE; until [ -e go ]; do sleep 0.02; done; echo $GROVE_NODE`, v.signs)))
	v.awaitSign("host")
	return id
}

func (v *visit) release() { check(v.t, os.WriteFile(v.sign("go"), nil, 0o644)) }

func (v *visit) wish(w config.Wish) api.Welcome {
	v.t.Helper()
	welcome, err := v.host.Wish(v.host.ctx, w)
	check(v.t, err)
	return welcome
}

// shows waits for the host's row, as the origin lists it.
func (v *visit) shows(state api.NodeState, running, suspended int) {
	v.t.Helper()
	eventually(v.t, fmt.Sprintf("the host is %s, with %d of %d suspended", state, suspended, running), func() bool {
		rows, err := v.origin.Nodes(v.origin.ctx)
		check(v.t, err)
		return slices.ContainsFunc(rows, func(n api.Node) bool {
			return n.Name == "host" && n.State == state && n.Running == running && n.Suspended == suspended
		})
	})
}

func (v *visit) blames(id string, cause api.Cause) {
	v.t.Helper()
	eventually(v.t, "why blames "+string(cause), func() bool {
		why, err := v.origin.Why(v.origin.ctx, id)
		check(v.t, err)
		return slices.ContainsFunc(why.Obstacles, func(o api.Obstacle) bool { return o.Cause == cause && o.Examples[0] == "host" })
	})
}

// requeued waits until one task of a job has gone back to its queue, with nothing held against it.
func (v *visit) requeued(id string) {
	v.t.Helper()
	v.origin.awaitStatus(id, "a task is queued again", func(s api.Status) bool {
		equal(v.t, "failures", s.Failed, 0)
		return s.Queued == 1 && s.Running == 0
	})
}

// The jobs of the next three tests have no retries, so a try that counted would fail them.

func TestADrainedNodeFinishesItsTaskAndHandsBackTheRest(t *testing.T) {
	v := newVisit(t)
	id := v.waiting(2)
	if got := v.wish(config.Wish{Mode: core.ModeDraining}); got.State != api.NodeDraining || !got.Guests {
		t.Fatalf("got %+v", got)
	}
	v.shows(api.NodeDraining, 1, 0)
	v.release()
	v.requeued(id)
	v.blames(id, api.CauseDraining)
	v.wires.up(t, Options{Settings: v.invited("other", overlay.RoleMember)})
	equal(t, "nodes", v.origin.outputs(id), []string{"host", "other"})
}

func TestAShutdownRequeuesATask(t *testing.T) {
	v := newVisit(t)
	id := v.waiting(1)
	v.host.stop()
	v.requeued(id)
	v.release()
	v.wires.up(t, Options{Settings: v.invited("other", overlay.RoleMember)})
	equal(t, "nodes", v.origin.outputs(id), []string{"other"})
}

func TestAnOwnerWhoNeedsMemoryMovesATask(t *testing.T) {
	v := newVisit(t)
	id := v.waiting(1)
	v.owner.squeezing.Store(true)
	v.host.logged("suspended_guests=1")
	v.wires.up(t, Options{Settings: v.invited("other", overlay.RoleMember)})
	v.host.logged("sending a suspended guest elsewhere")
	v.wish(config.Wish{Mode: core.ModeDraining}) // with its guest gone, the host would try another
	v.awaitSign("other")
	v.release()
	equal(t, "nodes", v.origin.outputs(id), []string{"other"})
}

func TestAGuestIsSuspendedWhileTheOwnerComputes(t *testing.T) {
	v := newVisit(t)
	id := v.waiting(1)
	v.owner.computing.Store(true)
	v.shows(api.NodeBusy, 1, 1)
	eventually(t, "why names the host", func() bool {
		why, err := v.origin.Why(v.origin.ctx, id)
		check(t, err)
		return slices.Equal(why.Suspending, []string{"host"})
	})
	v.release()
	time.Sleep(300 * time.Millisecond) // in which a task that ran would end
	v.shows(api.NodeBusy, 1, 1)
	v.owner.computing.Store(false)
	equal(t, "nodes", v.origin.outputs(id), []string{"host"})
}

func TestAPauseSurvivesARestartUntilItsTimeIsUp(t *testing.T) {
	v := newVisit(t)
	id := v.waiting(1)
	v.wish(config.Wish{Mode: core.ModePaused, Until: v.owner.now().Add(time.Hour)})
	v.shows(api.NodePaused, 1, 1)
	v.host.stop()
	v.release()
	v.host = v.wires.up(t, v.options)
	v.host.logged("until Mon 4 Jan 13:00")
	v.shows(api.NodePaused, 0, 0)
	v.blames(id, api.CausePaused)
	equal(t, "the owner's own job", v.host.outputs(v.host.script(1, "echo mine")), []string{"mine"})
	v.owner.hoursLater.Store(1)
	equal(t, "nodes", v.origin.outputs(id), []string{"host"})
}

func TestHoursAndTheBatteryOutrankResume(t *testing.T) {
	hours, err := config.ParseHours("Mon 19:00-07:00")
	check(t, err)
	v := newVisit(t, func(s *config.Node) { s.Hours = hours })
	if got := v.wish(config.Wish{}); got.State != api.NodePaused || !strings.Contains(got.Reason, "Mon 19:00-07:00") {
		t.Fatalf("got %+v", got)
	}
	v.owner.hoursLater.Store(13)
	id := v.waiting(1)
	v.owner.unplugged.Store(true)
	v.shows(api.NodePaused, 1, 1)
	v.host.logged("on battery")
	v.release()
	v.owner.unplugged.Store(false)
	equal(t, "nodes", v.origin.outputs(id), []string{"host"})
}

func TestUndeliveredResultsCountAgainstTheDisk(t *testing.T) {
	v := newVisit(t, func(s *config.Node) { s.Disk = new(balancer.Bytes(4 * mebibyte)) })
	v.origin.submitWith(nil, shell(1, fmt.Sprintf(`head -c 1500000 /dev/urandom; cd %s; : >host; until [ -e go ]; do sleep 0.02; done`, v.signs)))
	v.awaitSign("host")
	v.origin.stop()
	v.release()
	v.host.logged("fill their part of its --disk")
}

// saving is a job that, told to move, adds its node to a list in its checkpoint, and noise to make that a blob.
func (v *visit) saving() string {
	spec := shell(1, fmt.Sprintf(`mkdir -p state; touch state/nodes
		trap 'echo $GROVE_NODE >>state/nodes; head -c 200000 /dev/urandom >state/noise; exit 1' TERM
		: >%[1]s/$GROVE_NODE; until [ -e %[1]s/go ]; do sleep 0.02; done
		echo $(cat state/nodes) $(wc -c <state/noise); rm -r state`, v.signs))
	spec.Checkpoint, spec.Volunteers = "state", true
	return v.origin.submitWith(nil, spec)
}

func TestATaskResumesFromItsCheckpointOnOtherNodes(t *testing.T) {
	v := newVisit(t)
	id := v.saving()
	v.awaitSign("host")
	v.host.stop()
	equal(t, "checkpoints on the origin once the host has stopped", countBlobs(t, v.origin), 1)

	second := v.wires.up(t, Options{Settings: v.invited("second", overlay.RoleVolunteer)})
	v.awaitSign("second")
	second.stop()
	third := v.wires.up(t, Options{Settings: v.invited("third", overlay.RoleMember)})
	v.awaitSign("third")
	eventually(t, "the first checkpoint is gone", func() bool { return countBlobs(t, v.origin) == 1 })
	v.release()
	equal(t, "what the task found", v.origin.outputs(id), []string{"host second 200000"})
	eventually(t, "no checkpoint is left", func() bool { return countBlobs(t, v.origin)+countBlobs(t, third) == 0 })
}

func TestACheckpointIsPrivateAndStaysIfAResultIsTheSameBlob(t *testing.T) {
	t.Parallel()
	w, signs := newWires(), t.TempDir()
	options := Options{Home: newHome(t), Settings: settings("a", 1)}
	options.Settings.SharesRW = []string{signs}
	a := w.up(t, options)
	spec := shell(1, fmt.Sprintf(`[ -e state/noise ] && exec cat %[1]s/pack
		mkdir -p state; head -c 200000 /dev/urandom >state/noise; : >%[1]s/began; exec sleep 60`, signs))
	spec.Checkpoint, spec.Volunteers = "state", true
	id := a.submitWith(nil, spec)
	(&visit{t: t, signs: signs}).awaitSign("began")
	pass := a.passes(id)[0]

	packs, err := filepath.Glob(filepath.Join(a.home.Dir, "blobs", "v1", "*", "*"))
	check(t, err)
	equal(t, "checkpoints", len(packs), 1)
	pack, err := os.ReadFile(packs[0])
	check(t, err)
	check(t, os.WriteFile(filepath.Join(signs, "pack"), pack, 0o644))
	*options.Settings.Slots = 0
	a = w.up(t, options)
	member, volunteer := a.asker(overlay.RoleMember, ""), a.asker(overlay.RoleVolunteer, pass)
	equal(t, "a member gets it", member(id, forCheckpoints, sha256.Sum256(pack)), true)
	equal(t, "a volunteer that was given the job gets it", volunteer(id, forCheckpoints, sha256.Sum256(pack)), true)
	equal(t, "it gets it as an output", volunteer(id, forOutputs, sha256.Sum256(pack)), false)
	equal(t, "it gets it under another job", volunteer("none", forCheckpoints, sha256.Sum256(pack)), false)
	equal(t, "another volunteer gets it", a.asker(overlay.RoleVolunteer, "")(id, forCheckpoints, sha256.Sum256(pack)), false)
	a.stop()

	*options.Settings.Slots = 1
	a = w.up(t, options)
	results, _ := a.follow(id, api.ByIndex, api.Cursor{})
	equal(t, "outcome", results[0].Outcome, job.Succeeded)
	time.Sleep(200 * time.Millisecond) // several rounds of tidying
	equal(t, "output", digest(string(a.stdout(id, results[0]))), digest(string(pack)))
}
