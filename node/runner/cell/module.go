package cell

import "time"

// HostName runs a host of WebAssembly modules, which node/wasm implements. A
// cell whose Setup says Module becomes one once it is confined. A host speaks
// on its standard input and output, and begins with a Ready.
const HostName = "grove-wasm"

// The frames that only a host knows. It also sends Chunk frames, for all output.
const (
	KindLoad   Kind = iota + 64 // to the host, once
	KindLoaded                  // from the host, before any of the module's code has run
	KindCall                    // to the host
	KindRecord                  // from the host, which ends a Call
)

// Load has a host compile its module.
type Load struct {
	Places  Places // as the host sees them
	Program string // a path in Places.Work
	Code    []byte // an earlier Loaded's for the same module, or empty
}

func (l *Load) fields(c *codec) {
	for _, s := range []*string{&l.Places.Work, &l.Places.Home, &l.Places.Temp, &l.Program} {
		text(c, s)
	}
	text(c, &l.Code)
}

// Loaded answers a Load.
type Loaded struct {
	Refusal string        // why no node can run the module
	Failure string        // why this one cannot
	Code    []byte        // if the host had to compile it
	CPU     time.Duration // all that the host has taken
}

func (l *Loaded) fields(c *codec) {
	text(c, &l.Refusal)
	text(c, &l.Failure)
	c.durations(&l.CPU)
	text(c, &l.Code)
}

// Call has a host run its module once, from a fresh state.
type Call struct {
	Task
	Memory int64 // the most linear memory
	Disk   int64 // the most that it may add to its folders
}

func (k *Call) fields(c *codec) {
	list(c, &k.Argv, text)
	list(c, &k.Env, text)
	number(c, &k.Memory)
	number(c, &k.Disk)
}

// HostEnvironment is that of a host. Go cannot preempt a module's code, so a
// collection that began by itself could wait for that code without end.
func HostEnvironment() []string {
	return []string{"GOMAXPROCS=2", "GOGC=off", "GODEBUG=asyncpreemptoff=1"}
}
