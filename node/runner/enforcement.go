package runner

import (
	"errors"
	"os"

	"github.com/grovegrid/grove/node/runner/cell"
)

// Enforcement is how this system confines native tasks.
type Enforcement struct {
	Mode cell.Mode
	// NoNamespaces and NoFilters say why a stronger Mode is not used.
	NoNamespaces, NoFilters error
	AsNobody                bool // tasks do not run as the node's user, root
}

// Probe starts a cell as a node in that home would, and disturbs no node that runs there.
func Probe(home string) (Enforcement, error) {
	dir, err := os.MkdirTemp(home, "probe-")
	if err != nil {
		return Enforcement{}, err
	}
	r, err := New(Config{Dir: dir, Home: home})
	if err != nil {
		return Enforcement{}, errors.Join(err, cell.RemoveTree(dir))
	}
	l := r.cells
	found := Enforcement{Mode: l.mode, NoNamespaces: l.noNamespaces, NoFilters: l.noFilters, AsNobody: l.root && r.Confined()}
	return found, errors.Join(r.Close(), cell.RemoveTree(dir))
}
