package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
	"github.com/grovegrid/grove/sim/scenario"
)

// stopTimeout is how long a process that was asked to stop has before it is killed.
const stopTimeout = 5 * time.Second

// Node is one node of a testbed. Its methods are safe for concurrent use, and do
// nothing if the node is already as they would leave it.
type Node struct {
	scenario.Node
	ID   overlay.ID
	Home config.Home
	Log  string // the file that takes its stderr

	bed      *Bed
	starting sync.Mutex
	process  atomic.Pointer[process] // the latest
	frozen   atomic.Bool
}

type process struct {
	*exec.Cmd
	done chan struct{} // closed once it has been waited for
}

func (p *process) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (b *Bed) newNode(i int) *Node {
	// A number, since the name may be too long for a socket's path.
	dir := homeIn(b.Dir, i)
	return &Node{Node: b.World.Nodes[i], Home: config.Home{Dir: dir}, Log: dir + ".log", bed: b}
}

func homeIn(dir string, node int) string { return filepath.Join(dir, strconv.Itoa(node+1)) }

// makeHome makes the node's key ahead of it, because the table of links needs every ID.
func (n *Node) makeHome(context.Context) (err error) {
	if n.Home, err = config.OpenHome(n.Home.Dir); err != nil {
		return err
	}
	identity, err := trust.Open(n.Home.Dir)
	if err != nil {
		return err
	}
	n.ID = identity.ID()
	return nil
}

// Path returns the groups that hold the node.
func (n *Node) Path() overlay.Path { return overlay.NamedPath(n.Site, n.Cluster) }

// Process returns the node's process, or nil if none runs.
func (n *Node) Process() *os.Process {
	if p := n.process.Load(); p != nil && p.running() {
		return p.Process
	}
	return nil
}

// Start runs the node in the home that it had, and returns once it serves requests.
func (n *Node) Start(ctx context.Context) error {
	if err := n.spawn(); err != nil {
		return fmt.Errorf("start node %s: %w", n.Name, err)
	}
	c, err := n.Dial(ctx)
	if err == nil {
		c.Close()
	}
	return err
}

func (n *Node) spawn() error {
	n.starting.Lock()
	defer n.starting.Unlock()
	if n.Process() != nil {
		return nil
	}
	log, err := os.OpenFile(n.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	b := n.bed
	cmd := exec.Command(b.Binary(), "up", "--home="+n.Home.Dir, "--name="+n.Name, "--site="+n.Site, "--cluster="+n.Cluster,
		"--slots="+strconv.Itoa(n.Slots), "--dedicated="+strconv.FormatBool(!b.options.Owned), "--listen=/ip4/127.0.0.1/tcp/0",
		fmt.Sprintf("--%s=%g", SpeedFlag, n.Speed), "--"+LinksFlag+"="+b.links.path)
	// Other users can read a process's arguments, but not its environment.
	cmd.Env = append(environ(), config.Key("join").Variable()+"="+b.token, config.Key("log-level").Variable()+"="+b.options.LogLevel)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.Dir, b.janitor.inUse, log
	if err := b.forker.start(cmd, true); err != nil {
		return err
	}
	p := &process{cmd, make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(p.done)
	}()
	n.frozen.Store(false)
	n.process.Store(p)
	return nil
}

// Dial connects to the node, waiting while it starts. The caller closes the client.
func (n *Node) Dial(ctx context.Context) (*client.Client, error) {
	type answer struct {
		client *client.Client
		err    error
	}
	for {
		if err := n.ended(); err != nil {
			return nil, err
		}
		answered := make(chan answer)
		go func() { // client.Dial takes no context, and a frozen node keeps it waiting
			c, err := n.dialReady(ctx)
			select {
			case answered <- answer{c, err}:
			case <-ctx.Done():
				if c != nil {
					c.Close()
				}
			}
		}()
		select {
		case a := <-answered:
			if !errors.Is(a.err, client.ErrNoNode) {
				return a.client, a.err
			}
		case <-ctx.Done():
		}
		if err := pause(ctx, pollEvery); err != nil {
			return nil, fmt.Errorf("wait for node %s: %w", n.Name, err)
		}
	}
}

func (n *Node) dialReady(ctx context.Context) (*client.Client, error) {
	c, err := client.Dial(n.Home)
	if err != nil && n.frozen.Load() {
		return nil, client.ErrNoNode // no answer in time, for now
	}
	if err != nil {
		return nil, err
	}
	if info, err := c.Info(ctx); err != nil || info.Starting {
		c.Close()
		return nil, client.ErrNoNode
	}
	return c, nil
}

var errEnded = errors.New("has ended")

// ended returns nil while the node runs, and else says how it ended.
func (n *Node) ended() error {
	p := n.process.Load()
	if p.running() {
		return nil
	}
	log, _ := os.ReadFile(n.Log) // without it, the error only says less
	text := strings.TrimSpace(string(log))
	return fmt.Errorf("node %s %w (%v); its log ends: %s", n.Name, errEnded, p.ProcessState, text[strings.LastIndexByte(text, '\n')+1:])
}

// Kill ends the node as a crash would, and returns once it is gone.
func (n *Node) Kill() {
	if p := n.process.Load(); p != nil {
		_ = p.Process.Kill() // fails only if it has ended
		<-p.done
	}
}

// Stop ends the node gracefully, and returns once it is gone.
func (n *Node) Stop() {
	if p := n.process.Load(); p != nil {
		n.signal(syscall.SIGTERM)
		n.Thaw()
		select {
		case <-p.done:
		case <-time.After(stopTimeout):
			n.Kill()
		}
	}
}

// Freeze suspends the node's process. Its links stay open, and its tasks run on.
func (n *Node) Freeze() {
	n.frozen.Store(true)
	n.signal(freezeSignal)
}

// Thaw undoes Freeze.
func (n *Node) Thaw() {
	n.signal(thawSignal)
	n.frozen.Store(false)
}

func (n *Node) signal(s os.Signal) {
	if p := n.Process(); p != nil {
		_ = p.Signal(s) // fails only if it has ended
	}
}
