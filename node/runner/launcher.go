package runner

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// annexPrefix begins the name of scratch space outside the node's home, and
	// annexLink in Config.Dir points to it so that it is removed after a crash.
	annexPrefix = "/tmp/grove-cells-"
	annexLink   = "annex"

	// journalRoom keeps a small limit on the size of files from stopping a cell's journal.
	journalRoom = 16 << 20
)

// launcher starts cells with the confinement that this system grants.
type launcher struct {
	cfg      *Config
	mode     cell.Mode
	dir      string   // Config.Dir without symbolic links
	cellDirs string   // dir, or the annex
	hidden   []string // none lies in another
	shares   shares
	root     bool     // the node runs as root
	idmap    *os.File // maps root to nobody; may be nil

	// Why the stronger modes are not used.
	noNamespaces, noFilters error

	meter   meter
	running sync.WaitGroup // cells whose folders are not yet removed
}

func newLauncher(cfg *Config) (*launcher, error) {
	l := &launcher{cfg: cfg, root: isRoot()}
	var err error
	if l.dir, err = l.hide(cfg.Dir); err != nil {
		return nil, err
	}
	for _, dir := range []string{cfg.Home, cfg.Door} {
		if dir == "" {
			continue
		}
		if _, err := l.hide(dir); err != nil {
			return nil, err
		}
	}
	if l.shares, err = findShares(cfg, l.hidden); err != nil {
		return nil, err
	}
	if err := l.clear(); err != nil {
		return nil, err
	}
	l.cellDirs = l.dir
	l.probe()
	return l, nil
}

// hide creates a folder if need be, keeps it from tasks, and returns its real path.
func (l *launcher) hide(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	for i, other := range l.hidden {
		if cell.Within(other, dir) {
			l.hidden[i] = dir
		}
		if cell.Within(dir, l.hidden[i]) {
			return dir, nil
		}
	}
	l.hidden = append(l.hidden, dir)
	return dir, nil
}

// probe settles on the strongest mode in which a cell starts.
func (l *launcher) probe() {
	if l.cfg.unconfined {
		return
	}
	log := l.cfg.Log
	namespaces := errors.New("turned off")
	if !l.cfg.NoNamespaces {
		namespaces = l.try(cell.Namespaced)
	}
	if namespaces == nil {
		var err error
		if l.root {
			if l.idmap, err = mapRootToNobody(); err != nil {
				log.Warn("this node's own tasks can read only files that are open to all", "cause", err)
			}
		}
		log.Debug("tasks are confined", "by", l.mode)
		return
	}
	l.noNamespaces = namespaces
	filters := l.makeAnnex()
	if filters == nil {
		filters = l.try(cell.Filtered)
	}
	if filters == nil {
		log.Info("tasks are confined without namespaces, so they cannot write /tmp or /dev/shm", "by", l.mode, "namespaces", namespaces)
		return
	}
	l.mode, l.noFilters = cell.Unconfined, filters
	log.Warn("this system cannot confine tasks, so this node runs only WebAssembly and jobs submitted on it", "namespaces", namespaces, "filters", filters)
}

func (l *launcher) try(mode cell.Mode) error {
	l.mode = mode
	p, err := l.launch(false, cell.Grants{}, false)
	if err == nil {
		p.hangUp()
	}
	return err
}

// makeAnnex moves the cells' folders to where nobody can pass: root's home is
// closed, and without a mount namespace there is no way around it.
func (l *launcher) makeAnnex() error {
	if !l.root {
		return nil
	}
	annex := annexPrefix + rand.Text()
	if err := os.Symlink(annex, filepath.Join(l.dir, annexLink)); err != nil {
		return err
	}
	if err := makePassable(annex); err != nil {
		return err
	}
	annex, err := l.hide(annex)
	if err == nil {
		l.cellDirs = annex
	}
	return err
}

// makePassable makes a folder that anyone can pass through but not list, whatever the umask.
func makePassable(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.Chmod(dir, 0o711)
}

// launch starts a cell for the node's own jobs, or for guest jobs. A managed one is for a rank.
func (l *launcher) launch(own bool, grants cell.Grants, managed bool) (*process, error) {
	if !own && l.mode == cell.Unconfined {
		return nil, errors.New("this system cannot confine tasks, so it runs only jobs submitted on it")
	}
	return l.open(l.setupFor(own, grants, managed))
}

func (l *launcher) setupFor(own bool, grants cell.Grants, managed bool) cell.Setup {
	setup := cell.Setup{
		Mode:        l.mode,
		Dir:         filepath.Join(l.cellDirs, "cell-"+rand.Text()[:12]),
		Hidden:      l.hidden,
		Own:         own,
		Idle:        !own && !l.cfg.Dedicated,
		AsNobody:    l.root && l.mode != cell.Unconfined,
		MapRoot:     l.idmap != nil && (own || len(grants.Shares)+len(grants.SharesRW) > 0),
		Managed:     managed,
		Grants:      grants,
		MaxLandlock: l.cfg.maxLandlock,
		Budget:      core.RunBudget,
		MaxInline:   job.MaxInline,
		MaxOutput:   l.cfg.MaxOutput,
		Grace:       l.cfg.grace,
		MaxThreads:  (l.cfg.CPUs + 1) * max(l.cfg.MaxProcesses, DefaultMaxProcesses),
	}
	if !own && l.cfg.GuestDisk > 0 && len(grants.SharesRW) == 0 { // a share has no limit
		setup.MaxFile = int64(l.cfg.GuestDisk) + journalRoom
	}
	return setup
}

// open starts a cell or host, and removes its folders after it.
func (l *launcher) open(setup cell.Setup) (*process, error) {
	if err := makePassable(setup.Dir); err != nil {
		return nil, err
	}
	p := &process{setup: setup, exited: make(chan struct{}), released: make(chan struct{})}
	p.listed = p.listings()
	started := make(chan error)
	l.running.Go(func() {
		l.parent(p, started)
		if setup.Module { // a task that was killed with its host has files to keep
			<-p.released
		}
		if err := cell.RemoveTree(setup.Dir); err != nil {
			l.cfg.Log.Warn("cannot remove what a task left", "error", err)
		}
	})
	if err := <-started; err != nil {
		return nil, err
	}
	return p, p.greet()
}

// clear removes what cells left, in this run of the node or an earlier one.
func (l *launcher) clear() error {
	link := filepath.Join(l.dir, annexLink)
	left, _ := os.ReadDir(l.dir)
	var errs []error
	if annex, err := os.Readlink(link); err == nil && strings.HasPrefix(annex, annexPrefix) {
		errs = append(errs, cell.RemoveTree(annex), os.Remove(link))
	}
	for _, e := range left {
		if strings.HasPrefix(e.Name(), "cell-") {
			errs = append(errs, cell.RemoveTree(filepath.Join(l.dir, e.Name())))
		}
	}
	return errors.Join(errs...)
}

func (l *launcher) close() error {
	l.running.Wait()
	if l.idmap != nil {
		_ = l.idmap.Close()
	}
	return l.clear()
}
