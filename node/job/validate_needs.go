package job

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
)

// CheckLabel reports why label cannot be given to a node, or required of one.
func CheckLabel(label string) error {
	key, value, _ := strings.Cut(label, "=")
	switch {
	case len(label) > MaxLabelBytes:
		return fmt.Errorf("the label that starts %.40q has %d bytes: the limit is %d", label, len(label), MaxLabelBytes)
	case key == "" || value == "" || value[0] == '=' || strings.ContainsAny(key, " <>!"):
		return fmt.Errorf("the label %q is not of the form KEY=VALUE, as in os=linux", label)
	case !printable(label):
		return fmt.Errorf("the label %q is not printable text", label)
	}
	return nil
}

func (n *Needs) validate() error {
	switch {
	case n.CPUs > MaxCPUs:
		return fmt.Errorf("%d CPUs for one task are too many: the limit is %d", n.CPUs, MaxCPUs)
	case n.GPUs > MaxGPUs:
		return fmt.Errorf("%d GPUs for one task are too many: the limit is %d", n.GPUs, MaxGPUs)
	case n.Memory < 0 || n.Memory > MaxSize:
		return fmt.Errorf("%d bytes of memory are out of range: the limit is %d TiB", n.Memory, MaxSize>>40)
	case len(n.Require) > MaxLabels:
		return fmt.Errorf("%d required labels are too many: the limit is %d", len(n.Require), MaxLabels)
	}
	for _, label := range n.Require {
		if err := CheckLabel(label); err != nil {
			return err
		}
	}
	if err := validatePaths("shared path", n.Paths); err != nil {
		return err
	}
	for _, p := range n.Paths {
		// Under compares text, so a ".." would lead out of a share.
		if !path.IsAbs(p) || path.Clean(p) != p {
			return fmt.Errorf("the shared path %.80q is not a clean absolute path", p)
		}
	}
	return nil
}

func validatePaths(kind string, paths []string) error {
	if len(paths) > MaxPaths {
		return fmt.Errorf("%d %ss are too many: the limit is %d; name a folder that holds them", len(paths), kind, MaxPaths)
	}
	for _, p := range paths {
		if p == "" || len(p) > MaxPathBytes || strings.IndexByte(p, 0) >= 0 {
			return fmt.Errorf("the %s %.80q must have from 1 to %d bytes, none of them NUL", kind, p, MaxPathBytes)
		}
	}
	return nil
}

func (in *Inputs) validate(total int) error {
	switch {
	case len(in.Parts) > MaxParts:
		return fmt.Errorf("the inputs have %d parts: the limit is %d", len(in.Parts), MaxParts)
	case in.Own < 0 || in.Own > MaxSize || slices.ContainsFunc(in.Parts, func(p Part) bool { return p.Size < 0 || p.Size > MaxSize }):
		return fmt.Errorf("the size of an input is out of range: the limit is %d TiB", MaxSize>>40)
	case len(in.Parts) > 0 && !in.Parts[0].Tasks.Empty():
		return errors.New("the first part of the inputs holds the catalog, so it must be for every task")
	}
	for k, p := range in.Parts {
		if len(p.Tasks) > MaxPartRanges || !p.Tasks.Valid(total) {
			return fmt.Errorf("part %d of the inputs must name tasks from 1 to %d, in at most %d rising ranges", k+1, total, MaxPartRanges)
		}
	}
	return nil
}

// windowsRoot matches the start of an absolute path on Windows, where a job may be submitted too.
var windowsRoot = lazy.Regexp(`^([A-Za-z]:|\\)\\`)

func (d *Delivery) validate() error {
	if d.Dir != "" {
		if !path.IsAbs(d.Dir) && !windowsRoot().MatchString(d.Dir) {
			return fmt.Errorf("the job's folder %.80q is not an absolute path", d.Dir)
		}
		if err := validatePaths("job's folder", []string{d.Dir}); err != nil {
			return err
		}
	}
	return cmp.Or(validatePaths("-i pattern", d.Inputs), validatePaths("-o pattern", d.Outputs))
}
