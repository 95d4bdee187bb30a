// Package runner runs a node's tasks in cells: long-lived, confined helper
// processes, one for each busy slot. docs/confinement.md says what a task can
// and cannot do. It may import node/core, node/job, node/blob, node/pack,
// node/pmi, node/wasm, overlay and balancer.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/blob"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/pmi"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/node/runner/workdir"
	"github.com/grovegrid/grove/overlay"
)

const defaultLinger = 10 * time.Second

// Config describes the node that a Runner works for.
type Config struct {
	Dir   string // scratch space, which the runner empties and owns
	Home  string // hidden from every task
	Door  string // the folder of a system node's socket, which is hidden too; may be empty
	Slots int
	Self  overlay.ID // jobs that it trusts may read what the node's user can

	Node, Cluster, Site string // told to tasks

	Dedicated bool // other nodes' tasks run at normal priority
	Blobs     *blob.Store
	Log       hclog.Logger
	// Report is called from each slot's goroutine. It may call Start and Stop,
	// and must return for Close to.
	Report func(core.Ran)
	// Behaved, unless nil, gets samples of each task that runs for more than half
	// a second, always before that task is reported. Sample.Task is its index.
	// It is called from any goroutine, and the slot waits for it to return.
	Behaved func(slot int, s profile.Sample)

	// Inputs lists the files of one task of a job whose Inputs have Parts, in any
	// order. The runner never changes the list. OpenInput reads one of them; an
	// *os.File lets the kernel share or copy its blocks. Any goroutine calls them.
	Inputs    func(m *job.Manifest, i job.Index) ([]Input, error)
	OpenInput func(m *job.Manifest, in Input) (io.ReadCloser, error)

	// Every task may read Shares, and read and write SharesRW. They are absolute.
	Shares, SharesRW []string
	GPUs             []GPU // Start.GPUs indexes them
	AllowNet         bool  // guest jobs that need the network get it
	// DialGang opens a stream to another host of a gang, which passes it to ServeGang.
	DialGang func(ctx context.Context, host overlay.Contact) (io.ReadWriteCloser, error)

	// A guest task gets a part of GuestDisk, and of GuestMemory unless its job says
	// what it needs, for each of the node's CPUs that it takes. 0 means no limit.
	GuestMemory, GuestDisk balancer.Bytes
	CPUs                   int // 0 means Slots
	MaxProcesses           int // and threads, for each CPU of any task; 0 means DefaultMaxProcesses

	MaxOutput int64 // per stream, and for files; 0 means job.MaxOutput
	// NoNamespaces confines tasks as on a system that denies namespaces.
	NoNamespaces bool

	// Tests set these to play an older kernel, and not to wait for idle cells or evicted tasks.
	unconfined    bool // as on a system that is not Linux
	maxLandlock   int
	linger, grace time.Duration
}

// Input is a file, folder or link that a task finds in its working directory.
type Input = workdir.Input

// GPU is one of a node's devices.
type GPU struct {
	// ID names it in CUDA_VISIBLE_DEVICES: its UUID, or the number of one that has
	// no Files. If it is empty, the devices whose files a task has count from 0.
	ID string
	// Files are the devices that using it takes, such as /dev/nvidia0 and /dev/nvidiactl.
	Files []string
}

// Runner carries out the core's Start effects and Stops.
type Runner struct {
	cfg   Config
	cells *launcher
	slots []*slot
	gangs pmi.Hubs
	code  codeCache
	moved atomic.Pointer[place]

	closing context.Context
	close   context.CancelFunc
	working sync.WaitGroup
}

// New finds the strongest confinement that the system grants, by trying it.
func New(cfg Config) (*Runner, error) {
	if cfg.Log == nil {
		cfg.Log = hclog.NewNullLogger()
	}
	cfg.MaxOutput = cmp.Or(cfg.MaxOutput, job.MaxOutput)
	cfg.MaxProcesses = cmp.Or(cfg.MaxProcesses, DefaultMaxProcesses)
	cfg.CPUs = cmp.Or(cfg.CPUs, cfg.Slots, 1)
	cfg.linger, cfg.grace = cmp.Or(cfg.linger, defaultLinger), cmp.Or(cfg.grace, EvictionGrace)
	r := &Runner{cfg: cfg}
	var err error
	if r.cells, err = newLauncher(&r.cfg); err != nil {
		return nil, fmt.Errorf("prepare to run tasks: %w", err)
	}
	r.closing, r.close = context.WithCancel(context.Background())
	for i := range cfg.Slots {
		s := &slot{Runner: r, number: i, wake: make(chan struct{}, 1)}
		r.slots = append(r.slots, s)
		r.working.Go(s.serve)
	}
	return r, nil
}

// Start has a free slot run tasks. It never blocks.
func (r *Runner) Start(s core.Start) { r.slots[s.Slot].enqueue(s) }

// Stop kills a slot's running task, which is reported as unstarted with those
// after it. It does nothing to a free slot, and never blocks.
func (r *Runner) Stop(slot int) { r.slots[slot].eachOrder(func(o order) { o.stop() }) }

// ServeGang serves a stream that a peer opened with DialGang, until it ends.
func (r *Runner) ServeGang(peer overlay.ID, stream io.ReadWriteCloser) { r.gangs.Serve(peer, stream) }

// Confined reports whether the system can confine tasks. If not, only modules and
// the node's own jobs may be started, and the latter run with all of its user's rights.
func (r *Runner) Confined() bool { return r.cells.mode != cell.Unconfined }

// CPU returns the processor time that tasks, running ones included, and their
// cells have used. It never decreases. It reads a few files in /proc for each
// cell and each process of a task.
func (r *Runner) CPU() time.Duration { return r.cells.meter.total() }

// Close kills every task and removes the scratch space. Tasks that it kills are
// not reported.
func (r *Runner) Close() error {
	r.close()
	r.working.Wait()
	return r.cells.close()
}
