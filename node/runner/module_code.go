package runner

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	keptModules = 16
	// compileMemory is what a host may hold while it compiles, if its task may hold less.
	compileMemory = 1 << 30
)

// codeCache keeps what hosts have compiled, by the hash of the module. A host hands
// its code over before it runs any, and gets a copy. So no module's code ever has
// a say in what the cache holds.
type codeCache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[job.Hash, *code]
}

type code struct {
	turn chan struct{} // held by whoever compiles it
	file string
}

func (c *codeCache) entry(dir string, module job.Hash) *code {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries, _ = simplelru.NewLRU(keptModules, func(_ job.Hash, old *code) { _ = os.Remove(old.file) })
	}
	e, ok := c.entries.Get(module)
	if !ok {
		// Its name has it cleared with what cells leave.
		e = &code{turn: make(chan struct{}, 1), file: filepath.Join(dir, "cell-code-"+rand.Text()[:12])}
		c.entries.Add(module, e)
	}
	return e
}

// store keeps nothing if it cannot keep it all, and the next host then compiles again.
func (e *code) store(compiled []byte) {
	if part := e.file + ".part"; os.WriteFile(part, compiled, 0o600) != nil || os.Rename(part, e.file) != nil {
		_ = os.Remove(part)
	}
}

// identify hashes a host's module.
func (a *attempt) identify(h *host) (hash job.Hash, err error) {
	f, err := os.OpenInRoot(h.setup.PlacesOnHost().Work, h.program)
	if errors.Is(err, fs.ErrNotExist) || !filepath.IsLocal(h.program) {
		return hash, a.refuse(h, "it is not among the task's files; add it with -i")
	} else if err != nil {
		return hash, err
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err == nil && (info.IsDir() || info.Size() > job.MaxModuleBytes) {
		return hash, a.refuse(h, "it is not a file of at most "+sizeText(job.MaxModuleBytes))
	}
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return job.Hash(sum.Sum(nil)), err
}

// load has a new host compile its module, unless one of the node's has.
func (a *attempt) load(h *host) error {
	if h.refusal != "" {
		return a.refuse(h, h.refusal)
	}
	module, err := a.identify(h)
	if err != nil {
		return err
	}
	e := a.code.entry(a.cells.dir, module)
	select {
	case e.turn <- struct{}{}:
	case <-a.stopped.Done():
		return a.stopped.Err()
	}
	endTurn := sync.OnceFunc(func() { <-e.turn })
	defer endTurn()
	order := cell.Load{Places: h.setup.Places(), Program: h.program}
	if cached, err := os.ReadFile(e.file); err == nil {
		order.Code = cached
		endTurn()
	}

	allowed := max(compileMemory, a.run.Memory)
	w := a.watchOver(h, allowed, 0)
	loaded, err := h.load(&order)
	verdict, killed, _ := w.finish()
	switch {
	case killed || err != nil:
		cause := h.abandon()
		if verdict == cell.Evicted {
			a.rec.End = cell.Evicted
			return errRefused
		}
		if verdict == cell.OutOfMemory {
			cause = "it took more than " + sizeText(allowed) + " of memory; raise --memory"
		}
		return fmt.Errorf("cannot compile %.200q: %s", h.program, cause)
	case loaded.Failure != "":
		h.spent = true
		return fmt.Errorf("cannot compile %.200q: %s", h.program, loaded.Failure)
	case loaded.Refusal != "":
		h.refusal = loaded.Refusal
		return a.refuse(h, h.refusal)
	case len(loaded.Code) > 0:
		e.store(loaded.Code)
	}
	h.loaded, h.resident, h.charged = true, h.memory(), loaded.CPU
	return nil
}

func (h *host) load(order *cell.Load) (loaded cell.Loaded, err error) {
	if err := h.send(cell.KindLoad, order); err != nil {
		return loaded, err
	}
	_, body, err := h.conn.Receive()
	if err == nil {
		_, err = cell.Decode(body, &loaded)
	}
	h.conn = cell.NewConn(h.channel()) // whose buffers need not be as large as the code
	return loaded, err
}
