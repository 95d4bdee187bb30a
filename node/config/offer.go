package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/sensor"
)

// DefaultCache is the size of the cache of other nodes' input files.
const DefaultCache balancer.Bytes = 10 << 30

// maxShares is the most paths of each kind that a node shares.
const maxShares = 64

// Offer is what a node gives tasks: its settings, checked against the machine and
// with the defaults filled in.
type Offer struct {
	Labels           []string // the owner's own
	Shares, SharesRW []string // absolute; none is in both
	Net              bool
	Memory, Cache    balancer.Bytes
	GPUs             []GPU
	// With Cache, these share out the owner's limit on disk. They are 0 without one.
	Scratch balancer.Bytes // for the folders of running guests
	Backlog balancer.Bytes // for results that wait for their origins
}

// Offer looks at the machine. An error is the user's to correct.
func (n *Node) Offer(home Home) (Offer, error) {
	o := Offer{Labels: n.Labels, SharesRW: n.SharesRW, Net: n.AllowNet, Cache: DefaultCache, GPUs: n.GPUs}
	for _, share := range n.Shares {
		if !slices.Contains(n.SharesRW, share) {
			o.Shares = append(o.Shares, share)
		}
	}
	for _, share := range slices.Concat(o.Shares, o.SharesRW) {
		if err := home.checkOutside(share); err != nil {
			return Offer{}, fmt.Errorf("cannot share %s: %w", share, err)
		}
	}
	for _, gpu := range n.GPUs {
		for _, file := range gpu.Devices {
			err := home.checkOutside(file)
			if info, _ := os.Stat(file); err == nil && info != nil && info.IsDir() {
				err = fmt.Errorf("%s is a folder: name each device file", file)
			}
			if err != nil {
				return Offer{}, fmt.Errorf("cannot offer the GPU %s: %w", gpu.Name, err)
			}
		}
	}
	if n.GPUs == nil {
		o.GPUs = findGPUs(os.DirFS("/"), os.LookupEnv)
	}
	if n.Cache != nil {
		o.Cache = *n.Cache
	}
	if err := o.shareDisk(n); err != nil {
		return Offer{}, err
	}
	if n.Memory != nil {
		o.Memory = *n.Memory
		return o, nil
	}
	total, err := sensor.Memory()
	if err != nil {
		return Offer{}, fmt.Errorf("%w; say how much tasks may have with --memory", err)
	}
	o.Memory = balancer.Bytes(total - total/10) // the rest is for the system and the node
	return o, nil
}

// leastDisk is the smallest limit that leaves tasks any use of the disk.
const leastDisk = 1 << 20

// shareDisk gives the cache a quarter of the limit unless it was set, and running tasks two thirds of the rest.
func (o *Offer) shareDisk(n *Node) error {
	switch {
	case n.Disk == nil:
		return nil
	case *n.Disk < leastDisk:
		return errors.New("a --disk below 1M leaves tasks no room: raise it, or use --slots 0 to run none")
	case n.Cache == nil:
		o.Cache = min(o.Cache, *n.Disk/4)
	case o.Cache > *n.Disk-leastDisk:
		return errors.New("--disk includes --cache, which leaves tasks no room: lower the one, or raise the other")
	}
	o.Backlog = (*n.Disk - o.Cache) / 3
	o.Scratch = *n.Disk - o.Cache - o.Backlog
	return nil
}

// automaticLabels are the keys that Traits fills in.
var automaticLabels = []string{job.LabelOS, job.LabelArch, "name", "site", "cluster"}

// Traits returns the offer as other nodes see it. The most slots that a task can have are cpus.
func (o Offer) Traits(name, site, cluster string, cpus int) job.Traits {
	t := job.Traits{CPUs: cpus, Memory: o.Memory, GPUs: len(o.GPUs), Net: o.Net, Labels: slices.Clone(o.Labels)}
	for k, value := range []string{runtime.GOOS, runtime.GOARCH, name, site, cluster} {
		t.Labels = append(t.Labels, automaticLabels[k]+"="+value)
	}
	for _, share := range slices.Concat(o.Shares, o.SharesRW) {
		t.Shares = append(t.Shares, filepath.ToSlash(share))
	}
	return t
}

// Automatic reports whether a label is one that every node has.
func Automatic(label string) bool {
	key, _, _ := strings.Cut(label, "=")
	return slices.Contains(automaticLabels, key)
}

func parseLabels(items []string) ([]string, error) {
	if len(items) > job.MaxLabels {
		return nil, fmt.Errorf("%d labels are too many: the limit is %d", len(items), job.MaxLabels)
	}
	for _, label := range items {
		if err := job.CheckLabel(label); err != nil {
			return nil, err
		}
		if Automatic(label) {
			return nil, fmt.Errorf("%q cannot be set: the node labels itself with its %s", label, strings.Join(automaticLabels, ", "))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(items))), nil
}

// parseShares makes paths absolute, from dir.
func parseShares(items []string, dir string) ([]string, error) {
	if len(items) > maxShares {
		return nil, fmt.Errorf("%d paths are too many: the limit is %d; share a folder that holds them", len(items), maxShares)
	}
	var shares []string
	for _, share := range items {
		var err error
		if share == "~" || strings.HasPrefix(share, "~/") { // no shell expands it in a file, or after --share=
			var user string
			if user, err = os.UserHomeDir(); err != nil {
				return nil, err
			}
			share = user + share[1:]
		} else if !filepath.IsAbs(share) {
			share = filepath.Join(dir, share)
		}
		if share, err = filepath.Abs(share); err != nil {
			return nil, err
		}
		shares = append(shares, share)
	}
	return slices.Compact(slices.Sorted(slices.Values(shares))), nil
}

// checkOutside reports that path is missing, or is part of the home. The runner hides a home
// that lies in a share. Files are compared and not their names, which links and letter case can disguise.
func (h Home) checkOutside(path string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	home, err := os.Stat(h.Dir)
	if errors.Is(err, fs.ErrNotExist) { // systemd has yet to make a service's
		return nil
	} else if err != nil {
		return err
	}
	for ; ; path = filepath.Dir(path) {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return err
		case os.SameFile(info, home):
			return fmt.Errorf("it is in Grove's home, %s, which holds the node's keys: keep what tasks need elsewhere", h.Dir)
		case path == filepath.Dir(path):
			return nil
		}
	}
}
