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
	managerFD = 5 // only with Setup.Managed
	idmapFD   = 6 // only with Setup.MapRoot
)

// ManagerFD is the descriptor on which a task of a Managed cell finds its process manager.
const ManagerFD = 3

// SystemPaths returns all that every guest job may read, where it exists.
func SystemPaths() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/nix/store", "/gnu/store",
		"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage",
	}
}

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

// Grants is what a cell's tasks get beyond what all do. No path passes through a
// symbolic link, though it may be one.
type Grants struct {
	System   []string // read like system folders
	Shares   []string // read as the node's user
	SharesRW []string // none lies in another, and nothing above lies in one
	Devices  []string // a GPU's
	Net      bool     // the host's network
}

// Setup is what a cell is told once, before it confines itself.
type Setup struct {
	Mode   Mode
	Dir    string   // empty, and this cell's alone
	Hidden []string // folders that no task may see, without symbolic links
	Own    bool     // tasks may read all that the node's user can, not just system folders
	Idle   bool     // tasks run at idle CPU and I/O priority
	// AsNobody says that the cell starts as root and must give that up.
	AsNobody bool
	// MapRoot says that the cell inherits a user namespace that maps root to
	// Nobody, with which to show root's files as the task's own.
	MapRoot bool
	// MaxLandlock, unless 0, is the newest version of Landlock to use.
	MaxLandlock int
	// Managed says that the cell inherits a socket to pass to its tasks.
	Managed bool
	// Module says that the cell becomes a host of WebAssembly modules.
	Module bool
	Grants

	Budget    time.Duration // after which a Run starts no more tasks
	MaxInline int64         // longer output is sent as Chunk frames
	MaxOutput int64
	Grace     time.Duration // for an evicted task to exit
	// The kernel refuses tasks more than MaxThreads on top of what the machine has now,
	// in all cells together, and unless it is 0 a file larger than MaxFile.
	MaxThreads int
	MaxFile    int64
}

// Places are the folders that a task may write, as it sees them.
type Places struct{ Work, Home, Temp string }

// Places returns the folders of this cell's tasks.
func (s *Setup) Places() Places {
	if s.Mode == Namespaced {
		return Places{Work: "/.cell/work", Home: "/.cell/home", Temp: "/tmp"}
	}
	return s.PlacesOnHost()
}

// PlacesOnHost returns the same folders as the node sees them.
func (s *Setup) PlacesOnHost() Places {
	return Places{Work: s.Dir + "/work", Home: s.Dir + "/home", Temp: s.Dir + "/tmp"}
}

func (p Places) list() []string { return []string{p.Work, p.Home, p.Temp} }

// Run is some tasks of one job, to be run one after another.
type Run struct {
	Program   string // if empty, each task's Argv[0] is searched in Path
	Path      string
	Env       []string
	TimeLimit time.Duration
	Limits
	// Stocked says that the node fills and clears the working directory, and
	// Restocked that what it put there for the last Run should stay.
	Stocked, Restocked bool
	Tasks              []Task
}

// Limits is the most that one task may hold.
type Limits struct {
	Memory, Disk int64 // 0 means no limit
	Processes    int   // threads count too
}

// Footprint is what a file, folder or link of some size counts against Limits.Disk.
func Footprint(size int64) int64 {
	const block = 4 << 10
	return max((size+block-1)/block, 1) * block
}

// Yield says how far a Run's tasks must give way from now on.
type Yield struct {
	Suspended bool
	Evicted   bool // the running task is asked to exit, and no other starts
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
	OutOfMemory
	OutOfDisk
	OutOfProcesses
	Evicted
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

// Chore asks the node to see to the working directory, while no process of a
// task is alive: before each task of a stocked Run, and after a task of any Run
// that may have left files.
type Chore struct {
	Task    int // position in the Run
	After   bool
	Evicted bool // only its checkpoint is wanted
}

// Done answers a Chore.
type Done struct {
	Failure string // why the task cannot start
	Stopped bool   // the chore was given up, and the task with it
	Spent   bool   // the directory is of no further use
}

// Chunk is part of a long output.
type Chunk struct {
	Task   int // position in the Run
	Stream int // 0 for stdout, 1 for stderr
	Data   []byte
}
