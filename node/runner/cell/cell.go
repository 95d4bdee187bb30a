// Package cell is the confined helper process that runs a slot's tasks, and the
// protocol that it speaks with its node.
//
// A cell is the node's own binary, started under another name. It branches off
// in this package's init, and Go initializes a package as soon as its imports
// allow, so every further import makes cells start later and take more memory.
// It may import only the basics of the standard library and x/sys/unix.
package cell

import "time"

// The names under which the binary is a helper instead of itself.
const (
	// Name runs a cell.
	Name = "grove-cell"
	// WardenName runs a cell, and kills what is left when it dies. A PID
	// namespace does that by itself.
	WardenName = "grove-warden"
	// HolderName only waits for the end of its input, keeping alive the user
	// namespace that it was started in.
	HolderName = "grove-holder"
)

// The descriptors that a cell inherits.
const (
	socketFD  = 3
	journalFD = 4
	idmapFD   = 5 // only with Setup.MapRoot
)

// Nobody is the user and group of tasks on a node that runs as root.
const Nobody = 65534

// Mode is how a cell is confined.
type Mode uint8

// The modes, from the weakest.
const (
	Unconfined Mode = iota
	Filtered        // Landlock and seccomp
	Namespaced      // namespaces and read-only mounts as well
)

func (m Mode) String() string {
	return [...]string{"none", "Landlock and seccomp", "namespaces, Landlock and seccomp"}[m]
}

// Setup is what a cell is told once, before it confines itself.
type Setup struct {
	Mode   Mode
	Dir    string   // empty, and this cell's alone
	Hidden []string // folders that no task may see, without symbolic links
	Own    bool     // tasks may read all that the node's user can, not just system folders
	Idle   bool     // tasks run at idle priority
	// AsNobody says that the cell starts as root and must give that up.
	AsNobody bool
	// MapRoot says that the cell inherits a user namespace that maps root to
	// Nobody, with which to show root's files as the task's own.
	MapRoot bool
	// MaxLandlock, unless 0, is the newest version of Landlock to use.
	MaxLandlock int

	Budget    time.Duration // after which a Run starts no more tasks
	MaxInline int64         // longer output is sent as Chunk frames
	MaxOutput int64
}

// Places are the folders that a task may write, as it sees them.
type Places struct{ Work, Home, Temp string }

// Places returns the folders of this cell's tasks.
func (s *Setup) Places() Places {
	if s.Mode == Namespaced {
		return Places{Work: "/.cell/work", Home: "/.cell/home", Temp: "/tmp"}
	}
	return s.placesOnHost()
}

func (s *Setup) placesOnHost() Places {
	return Places{Work: s.Dir + "/work", Home: s.Dir + "/home", Temp: s.Dir + "/tmp"}
}

func (p Places) list() []string { return []string{p.Work, p.Home, p.Temp} }

// Run is some tasks of one job, to be run one after another.
type Run struct {
	Program   string // if empty, each task's Argv[0] is searched in Path
	Path      string
	Env       []string
	TimeLimit time.Duration
	Tasks     []Task
}

// Task is one command of a Run.
type Task struct {
	Argv []string
	Env  []string // added to the Run's
}

// End is how a task ended.
type End uint8

// The ends.
const (
	Exited End = iota
	Signalled
	TimedOut
	Overflowed // Code is the stream
	NotStarted
)

// Record is what a cell saw of one task. The cell appends each to its journal,
// a file in memory that the node reads when a Progress tells it to. So a task
// does not wake the node, and yet a cell that dies takes no result with it.
type Record struct {
	End     End
	Code    int // the exit code or the signal
	Reason  string
	Started int64 // Unix microseconds
	Elapsed time.Duration
	CPU     time.Duration
	Inline  [2][]byte // stdout and stderr; empty for one that went as Chunk frames
}

// Progress reports on a Run: at most once when its budget passes, and at its end.
type Progress struct {
	Journal int64 // the length of the journal
	Started int   // no task after this many will start
	Done    bool
	Spent   bool // the cell could not be made as new, and exits
}

// Chunk is part of a long output.
type Chunk struct {
	Task   int // position in the Run
	Stream int // 0 for stdout, 1 for stderr
	Data   []byte
}
