package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
)

// GPU is a device that one task at a time can be given.
type GPU struct {
	Name    string   `json:"name"`    // as CUDA_VISIBLE_DEVICES names it; empty for AMD's, which their files alone select
	Devices []string `json:"devices"` // its own device file, then any that it shares with others
}

// parseGPUs returns nil for auto, and an empty list for none.
func parseGPUs(items []string) ([]GPU, error) {
	gpus := []GPU{}
	if len(items) > job.MaxGPUs {
		return nil, fmt.Errorf("%d GPUs are too many: the limit is %d", len(items), job.MaxGPUs)
	}
	for _, item := range items {
		name, files, _ := strings.Cut(item, "=")
		auto := strings.EqualFold(item, "auto")
		if auto || strings.EqualFold(item, "none") {
			if len(items) > 1 {
				return nil, fmt.Errorf("%s cannot stand beside other GPUs: give it alone", item)
			} else if auto {
				return nil, nil
			}
			break
		}
		gpu := GPU{name, filepath.SplitList(files)}
		if name == "" || files == "" || slices.ContainsFunc(gpu.Devices, func(file string) bool { return !filepath.IsAbs(file) }) {
			return nil, fmt.Errorf("%q is not a GPU: write auto, none, or a name and its device files, as in 0=/dev/nvidia0:/dev/nvidiactl", item)
		}
		if slices.ContainsFunc(gpus, func(g GPU) bool { return g.Name == name }) {
			return nil, fmt.Errorf("two GPUs are named %q: rename one", name)
		}
		if err := CheckName(name); err != nil {
			return nil, err
		}
		gpus = append(gpus, gpu)
	}
	return gpus, nil
}

// findGPUs returns the GPUs under the root of a Linux system that the environment leaves visible.
func findGPUs(root fs.FS, lookup func(string) (string, bool)) []GPU {
	nvidia, amd := findNVIDIA(root), findAMD(root)
	if list, ok := lookup("ROCR_VISIBLE_DEVICES"); ok {
		amd = visible(amd, list)
	}
	cuda, hasCUDA := lookup("CUDA_VISIBLE_DEVICES")
	if hasCUDA {
		nvidia = visible(nvidia, cuda)
	}
	if list, ok := lookup("HIP_VISIBLE_DEVICES"); ok {
		amd = visible(amd, list)
	} else if hasCUDA {
		amd = visible(amd, cuda)
	}
	all := slices.Concat(nvidia, amd)
	return all[:min(len(all), job.MaxGPUs)]
}

// visible applies a list of indices and starts of UUIDs. As in CUDA, it ends at the
// first item that names no GPU.
func visible(all []GPU, list string) []GPU {
	var gpus []GPU
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		k, err := strconv.Atoi(item)
		if err != nil {
			k = slices.IndexFunc(all, func(g GPU) bool { return strings.HasPrefix(item, "GPU-") && strings.HasPrefix(g.Name, item) })
		}
		if k < 0 || k >= len(all) || slices.ContainsFunc(gpus, func(g GPU) bool { return g.Devices[0] == all[k].Devices[0] }) {
			break
		}
		gpus = append(gpus, all[k])
	}
	return gpus
}

var (
	minorPattern = lazy.Regexp(`(?m)^Device Minor:\s*(\d+)`)
	uuidPattern  = lazy.Regexp(`(?m)^GPU UUID:\s*(GPU-[0-9a-f-]+)\s*$`)
)

// findNVIDIA lists GPUs in the order of the PCI bus, which is not always that of their
// device files. It names each by its UUID if the driver tells that, since CUDA numbers
// only the GPUs that a process can open.
func findNVIDIA(root fs.FS) []GPU {
	files := present(root, "dev/nvidia[0-9]*")
	slices.SortStableFunc(files, func(a, b string) int { return len(a) - len(b) })
	var gpus []GPU
	for _, description := range present(root, "proc/driver/nvidia/gpus/*/information") {
		text, _ := fs.ReadFile(root, description[1:])
		minor, uuid := minorPattern().FindSubmatch(text), uuidPattern().FindSubmatch(text)
		if minor == nil || uuid == nil {
			continue
		}
		if k := slices.Index(files, "/dev/nvidia"+string(minor[1])); k >= 0 {
			gpus = append(gpus, GPU{string(uuid[1]), []string{files[k]}})
			files = slices.Delete(files, k, k+1)
		}
	}
	for _, file := range files {
		gpus = append(gpus, GPU{strconv.Itoa(len(gpus)), []string{file}})
	}
	shared := present(root, "dev/nvidiactl", "dev/nvidia-uvm", "dev/nvidia-uvm-tools")
	for k := range gpus {
		gpus[k].Devices = append(gpus[k].Devices, shared...)
	}
	return gpus
}

func findAMD(root fs.FS) []GPU {
	const compute, amd = "dev/kfd", "0x1002"
	if _, err := fs.Stat(root, compute); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var gpus []GPU
	for _, file := range present(root, "dev/dri/renderD*") {
		vendor, _ := fs.ReadFile(root, path.Join("sys/class/drm", path.Base(file), "device/vendor"))
		if strings.TrimSpace(string(vendor)) == amd {
			gpus = append(gpus, GPU{Devices: []string{file, "/" + compute}})
		}
	}
	return gpus
}

// present returns the absolute paths that match the patterns.
func present(root fs.FS, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(root, pattern) // only a bad pattern is an error
		for _, match := range matches {
			paths = append(paths, "/"+match)
		}
	}
	return paths
}
