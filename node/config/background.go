package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
)

const keptVersion = 1

// kept is what `grove up` leaves for the background node. Shares and the network are
// not among it: nobody watches that node start, so it opens nothing.
type kept struct {
	Version  int             `json:"version"`
	Learners core.Learners   `json:"learners"`
	Labels   []string        `json:"labels"`
	Memory   *balancer.Bytes `json:"memory"`
	Cache    *balancer.Bytes `json:"cache"`
	Disk     *balancer.Bytes `json:"disk"`
	Hours    Hours           `json:"hours"`
	// GPUs are those that were offered, so that one which the owner hid stays hidden.
	GPUs []GPU `json:"gpus"`
}

func (h Home) keptFile() string { return filepath.Join(h.Dir, "settings.json") }

// Keep stores the settings that the home's background node goes on with. The caller holds the home's lock.
func (h Home) Keep(n Node, o Offer) error {
	text, err := json.Marshal(kept{keptVersion, n.Learners, n.Labels, n.Memory, n.Cache, n.Disk, n.Hours, append([]GPU{}, o.GPUs...)})
	if err != nil {
		return err
	}
	return ReplaceFile(h.keptFile(), text)
}

// ReplaceFile leaves the old text or the new, whatever happens.
func ReplaceFile(path string, text []byte) error {
	draft := path + ".new"
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// LoadBackground returns the background node's settings: the environment's, else those
// that Keep stored. Whatever the environment says, it joins no grid and opens nothing.
func LoadBackground(home Home, getenv func(string) string) (Node, error) {
	k, err := home.readKept()
	if err != nil {
		return Node{}, fmt.Errorf("cannot read the settings of the last `grove up` in %s: %w; run `grove up` again, or remove that file", home.keptFile(), err)
	}
	n := Node{Learners: k.Learners, Labels: k.Labels, Memory: k.Memory, Cache: k.Cache, Disk: k.Disk, Hours: k.Hours}
	n.GPUs = slices.DeleteFunc(k.GPUs, func(g GPU) bool { // a GPU that has gone must not stop every command
		return slices.ContainsFunc(g.Devices, func(file string) bool { return home.checkOutside(file) != nil })
	})
	keys := slices.DeleteFunc(slices.Clone(Keys), func(key Key) bool {
		return slices.Contains([]Key{"join", "mdns", "port-map", "share", "share-rw", "allow-net", "gpu", "metrics", "log-format"}, key)
	})
	err = n.apply(keys, nil, getenv)
	return n, err
}

func (h Home) readKept() (k kept, err error) {
	text, err := os.ReadFile(h.keptFile())
	if errors.Is(err, fs.ErrNotExist) {
		return k, nil
	} else if err != nil {
		return k, err
	}
	if err := json.Unmarshal(text, &k); err != nil {
		return k, err
	}
	if k.Version != keptVersion {
		return k, fmt.Errorf("its version is %d, and this Grove reads %d", k.Version, keptVersion)
	}
	return k, k.Learners.Check()
}
