// Package node is a running peer: it wires the core to the network, the disk,
// the clock and the tasks' processes, and serves the local API.
//
// It may import its own sub-packages, overlay and balancer.
package node

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/content"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/node/sensor"
	"github.com/grovegrid/grove/node/usage"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/p2p"
	"github.com/grovegrid/grove/overlay/trust"
)

// Options says which node to run.
type Options struct {
	Home     config.Home
	Settings config.Node
	// Background makes the node that a command starts for itself. It creates no
	// grid, exits when it has had nothing to do for a minute, and gives way to
	// a node in the foreground.
	Background bool
	// Service makes a node that creates a grid only if its settings say so.
	Service bool
	// System, unless nil, makes the machine's system node.
	System *config.System
	Log    hclog.Logger   // may be nil
	Ready  func(api.Info) // called whenever the node starts to serve requests; may be nil

	// A testbed sets these, to make one machine pass for many.
	Speed  balancer.Speed // advertised in place of the measured one
	Shaper p2p.Shaper

	// Tests set these.
	idleLimit    time.Duration // replaces the minute
	saveEvery    time.Duration // replaces core.SaveAfter and saveUsageEvery
	tendEvery    time.Duration
	retention    retention
	diskSpace    func(dir string) (free, total int64, err error)
	senses       *senses
	maxJobs      int
	beforeCommit func()
	offline      bool // keeps a background node off the network
}

// node is what Run assembles. Its fields are set before ready closes and then
// stay the same, except for those of loop.
type node struct {
	Options
	// ctx ends when the node is asked to stop, and life once the core has stopped.
	ctx, life context.Context
	stop      context.CancelFunc
	ready     chan struct{}
	released  chan struct{} // closed once the home is free
	workers   sync.WaitGroup

	identity *trust.Identity
	codec    *wire.Codec
	ledger   *ledger.Ledger
	learned  ledger.LearnedFile
	blobs    *blob.Store
	outbox   *outbox
	content  *content.Store
	stocks   *stocks
	offer    config.Offer
	runner   *runner.Runner
	network  *p2p.Network // nil outside a grid
	self     overlay.Contact
	info     api.Info
	place    atomic.Pointer[overlay.Path] // changes when the node moves

	usageFile   usage.File
	metricsAddr string

	clients  clients
	arrivals arrivals
	uploads  uploads
	lanes    lanes
	wasShort bool // as the core last heard of the disk
	// editing serializes retries, revisions and removals: only they can change a job that
	// the core has forgotten, so under it the ledger's copy stays current.
	editing sync.Mutex
	chain   chain
	hosting hosting
	// keeping makes the keeping and the removal of a job's inputs take turns.
	keeping   sync.Mutex
	admission admission
	directory directory
	timelines timelines
	peerMux   *http.ServeMux
	rejoining bool                  // it started with peers to dial
	fate      atomic.Pointer[error] // why the grid's orders have stopped the node

	loop
}

// Run runs a node until ctx ends, a client stops it or, in the background, it
// is not needed. All three return nil, after everything is on disk. It starts the node
// afresh when an admin changes its role, and fails when one revokes it.
func Run(ctx context.Context, opts Options) error {
	for {
		err := runOnce(ctx, opts)
		if !errors.Is(err, errNewRole) {
			return err
		}
		if _, err := os.Stat(opts.Home.StopMark()); err == nil || ctx.Err() != nil {
			return nil
		}
	}
}

func runOnce(ctx context.Context, opts Options) error {
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	opts.idleLimit, opts.maxJobs = cmp.Or(opts.idleLimit, time.Minute), cmp.Or(opts.maxJobs, maxJobs)
	opts.senses = cmp.Or(opts.senses, &realSenses)
	if opts.tendEvery = cmp.Or(opts.tendEvery, time.Second); opts.diskSpace == nil {
		opts.diskSpace = diskSpace
	}
	opts.retention = cmp.Or(opts.retention, defaultRetention)
	n := &node{
		Options:   opts,
		ready:     make(chan struct{}),
		released:  make(chan struct{}),
		arrivals:  arrivals{jobs: map[job.ID]*arriving{}},
		lanes:     newLanes(),
		chain:     newChain(),
		directory: newDirectory(),
		timelines: newTimelines(),
		loop:      newLoop(),
	}
	n.peerMux = n.newPeerMux()
	n.ctx, n.stop = context.WithCancel(ctx)
	defer n.stop()

	err := n.occupy()
	interrupted := errors.Is(err, context.Canceled) && n.ctx.Err() != nil
	if needless := n.Background && errors.Is(err, ErrRunning); interrupted || needless {
		return nil
	}
	return err
}

// occupy holds the home, and answers on its socket, for as long as the node runs.
func (n *node) occupy() error {
	token, err := parseToken(n.Settings.Join)
	if err != nil {
		return err
	}
	if n.offer, err = n.Settings.Offer(n.Home); err != nil {
		return api.Errorf(api.Invalid, "%v", err)
	}
	lock, err := n.claimHome()
	if err != nil {
		return err
	}
	_ = os.Remove(n.Home.StopMark()) // at worst, a command does not restart this node after a crash
	listener, err := listenLocal(n.Home)
	if err != nil {
		return errors.Join(err, lock.Unlock())
	}
	server := n.newServer()
	n.tellCallers(server)
	go func() { _ = server.Serve(listener) }()

	closeDoor, err := n.openDoor(server)
	if err == nil {
		err = n.run(token)
		closeDoor()
	}

	// Closing the listener removes the socket, which must not be a successor's.
	_ = listener.Close()
	err = errors.Join(err, lock.Unlock())
	close(n.released)
	return errors.Join(err, ignoreClosed(server.Close()))
}

func (n *node) run(token *trust.Token) (err error) {
	var end context.CancelFunc
	n.life, end = context.WithCancel(context.Background())
	defer func() {
		n.stop()
		end()
		if err = errors.Join(err, n.close()); err == nil {
			err = n.meetFate()
		}
	}()
	if err := n.start(token); err != nil {
		return err
	}
	close(n.ready)
	if n.Ready != nil {
		n.Ready(n.info)
	}
	n.control()
	return nil
}

// start brings up every part, and gives the core its first step.
func (n *node) start(token *trust.Token) (err error) {
	if n.ledger, err = ledger.Open(filepath.Join(n.Home.Dir, "ledger.db"), n.Log.Named("ledger")); err != nil {
		return err
	}
	if n.identity, err = trust.Open(n.Home.Dir); err != nil {
		return err
	}
	n.codec, n.self.ID = wire.NewCodec(n.identity), n.identity.ID()
	n.ledger.Self, n.ledger.BeforeCommit, n.ledger.Ended = n.self.ID, n.beforeCommit, n.chain.note
	mem, err := n.ledger.Memory()
	if err != nil {
		return err
	}
	mem.Parcels = n.dropStrays(mem.Parcels)
	if err := cmp.Or(n.loadUsage(), n.serveMetrics()); err != nil {
		return err
	}
	if err := n.openContent(); err != nil {
		return err
	}
	if err := n.openBlobs(mem.Parcels); err != nil {
		return err
	}
	kept, err := n.ledger.Profile()
	if err != nil {
		return err
	}
	lost := kept.Boot == 0 && n.identity.InGrid()
	if lost {
		n.Log.Warn("this node had no ledger, so it starts without its jobs, settings and peers: if it does not find its grid, add --join and any token of that grid")
	}
	if kept, err = nextProfile(kept, n.Settings); err != nil {
		return err
	}
	kept.Boot = max(kept.Boot, leastBoot(time.Now(), lost))
	mem.Jobs, mem.Learned = n.resumable(mem.Jobs), n.loadLearned()
	shutOut := n.shutOut()
	if shutOut != nil && !n.Background {
		return shutOut
	}
	offline := n.offline || shutOut != nil || n.withholds(mem)
	if n.Background && offline {
		mem.Peers = nil
	} else if mem.Peers, err = n.enterGrid(token, &kept, mem.Peers); err != nil {
		return err
	}
	if err := n.ledger.PutProfile(n.ctx, kept); err != nil {
		return err
	}
	if n.Background && offline { // it finishes the jobs by itself
		return n.startCore(kept, overlay.RoleMember, mem)
	}
	if n.withholds(mem) {
		return api.Errorf(api.Refused, "this node has joined as a volunteer, which cannot bring jobs into the grid, and its job %s has not ended: "+
			"finish it on this machine with `grove wait %[1]s`, or `grove cancel %[1]s`, and then run `grove up`", n.unfinished(mem))
	}
	for _, stored := range mem.Jobs {
		if n.outbox.keepsCopy(stored.Manifest.ID) {
			continue
		}
		if err := n.sign(stored.Manifest); err != nil {
			return err
		}
	}
	return n.startCore(kept, n.identity.Role(), mem)
}

// withholds reports whether the home has unfinished jobs from before it became a
// volunteer's. A token does not show its role, so the join itself cannot be refused.
func (n *node) withholds(mem core.Memory) bool {
	return n.unfinished(mem) != "" && n.identity.Role() < overlay.RoleMember
}

// unfinished returns one of the node's own jobs that has not ended, if there is any.
func (n *node) unfinished(mem core.Memory) job.ID {
	if k := slices.IndexFunc(mem.Jobs, func(s *core.Stored) bool { return !s.State.Done && !n.outbox.keepsCopy(s.Manifest.ID) }); k >= 0 {
		return mem.Jobs[k].Manifest.ID
	}
	return ""
}

func (n *node) startCore(kept ledger.Profile, role overlay.Role, mem core.Memory) (err error) {
	path, choice := overlay.StartingPlace(kept.Site, kept.Cluster)
	if choice.Allows(path, mem.Place) {
		path = mem.Place
	}
	n.place.Store(&path)
	slots := config.Slots(kept.Slots)
	if n.Speed == 0 {
		n.Speed = sensor.Speed()
	}
	cfg := core.Config{
		Self: n.self, Name: kept.Name, Role: role, Path: path, Choice: choice,
		Slots: slots.Count(), AutoSlots: slots == config.AutoSlots, Cores: runtime.NumCPU(), Speed: n.Speed,
		Dedicated: n.Settings.Dedicated, Learners: n.Settings.Learners,
		Keepers: n.keepers(), Boot: kept.Boot, Seed: rand.Uint64(),
	}
	cfg.Traits = n.offer.Traits(cfg.Name, path.Site(), path.Cluster(), cfg.Slots)
	cfg.Traits.Invitation = n.identity.Invitation()
	for _, share := range n.offer.SharesRW {
		cfg.Writable = append(cfg.Writable, filepath.ToSlash(share))
	}
	var door string
	if n.System != nil {
		door = n.System.Dir
	}
	gpus := make([]runner.GPU, len(n.offer.GPUs))
	for k, gpu := range n.offer.GPUs {
		gpus[k] = runner.GPU{ID: gpu.Name, Files: gpu.Devices}
	}
	n.runner, err = runner.New(runner.Config{
		Dir: filepath.Join(n.Home.Dir, "scratch"), Home: n.Home.Dir, Door: door, Slots: cfg.SlotCount(),
		Self: n.self.ID, Node: cfg.Name, Cluster: path.Cluster(), Site: path.Site(),
		Dedicated: cfg.Dedicated, Blobs: n.blobs, Log: n.Log.Named("runner"),
		Shares: n.offer.Shares, SharesRW: n.offer.SharesRW, GPUs: gpus, AllowNet: n.offer.Net,
		CPUs: cfg.Traits.CPUs, GuestMemory: n.offer.Memory, GuestDisk: n.guestDisk(role),
		Inputs: n.taskInputs, OpenInput: n.openInput,
		DialGang: func(ctx context.Context, host overlay.Contact) (io.ReadWriteCloser, error) {
			return n.openStream(ctx, host, forGang)
		},
		Report:  func(ran core.Ran) { n.post(n.outbox.ran(ran)) },
		Behaved: func(slot int, s profile.Sample) { n.post(core.Behaved{Slot: slot, Sample: s}) },
	})
	if err != nil {
		return err
	}
	cfg.Confined = n.runner.Confined()
	n.info = api.Info{
		Version: api.Version, PID: os.Getpid(), ID: n.self.ID, Name: cfg.Name, Role: cfg.Role.String(),
		Site: path.Site(), Cluster: path.Cluster(), Slots: cfg.Slots, AutoSlots: cfg.AutoSlots,
		Dedicated: cfg.Dedicated, Confined: cfg.Confined,
		Background: n.Background, InGrid: n.identity.InGrid(), Created: n.info.Created, Joined: n.info.Joined,
		Addrs: n.self.Addrs, Metrics: n.metricsAddr,
	}
	expired, err := n.takeStock()
	if err != nil {
		return err
	}
	n.epoch, n.rejoining = time.Now(), len(mem.Peers) > 0
	cfg.Epoch = n.epoch.UnixMilli()
	n.core = core.New(cfg, mem)
	n.checkpoints = newCheckpoints(mem.Jobs)
	disk, _ := n.lookAtDisk()
	n.step(disk, n.firstRestriction(), core.Woke{})
	for _, stored := range mem.Jobs {
		if m := stored.Manifest; m.Held && m.Origin.ID == n.self.ID {
			n.chain.add(m.ID, m.After)
		}
	}

	n.workers.Go(func() { n.outbox.tidy(n.life) })
	n.workers.Go(n.keepLearned)
	n.workers.Go(n.keepUsage)
	n.workers.Go(n.tendFiles)
	n.workers.Go(n.followChain)
	n.workers.Go(n.keepLimits)
	n.workers.Go(n.dropSuperseded)
	n.workers.Go(func() { n.retire(expired) })
	if n.network != nil {
		n.workers.Go(func() { n.obey(role) })
	}
	if n.network != nil && role >= overlay.RoleMember {
		n.workers.Go(n.guardEnded)
	}
	if cfg.AutoSlots {
		n.workers.Go(n.watchLoad)
	}
	if !cfg.Dedicated {
		n.workers.Go(n.sample)
		n.workers.Go(n.watchOwner)
	}
	return nil
}

// close shuts down whatever start got as far as.
func (n *node) close() (err error) {
	if n.runner != nil {
		err = n.runner.Close()
	}
	if n.network != nil {
		err = errors.Join(err, n.network.Close())
	}
	n.workers.Wait()
	n.closeContent()
	fate := n.fate.Load()
	leaving := fate != nil && errors.Is(*fate, errLeaving)
	if leaving {
		if err := n.shed(); err != nil {
			n.Log.Warn("cannot remove other nodes' jobs and files from this home", "error", err)
		}
	}
	if n.core != nil {
		n.saveLearned(n.core.Learned(time.Since(n.epoch)))
		totals := n.meter.Totals(time.Since(n.epoch))
		if leaving { // the home's next grid must not learn who this one's users were
			totals.Submitters = map[string]api.Amount{usage.Others: totals.Sum()}
		}
		n.saveUsage(totals)
	}
	if n.ledger != nil {
		err = errors.Join(err, n.ledger.Close())
	}
	return err
}
