package main

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Each script takes the arguments WORKERS SLOTS PROGRAM, and starts a scheduler for
// one run, so that an idle one never competes with another tool. It times the job
// alone, once every worker has joined and run a task.
var (
	//go:embed peer_taskvine.py
	taskVineScript string
	//go:embed peer_dask.py
	daskScript string
)

func taskVine(workers, slots int) peer {
	return pythonPeer("taskvine", "vine_worker", taskVineScript, workers, slots)
}

func dask(workers, slots int) peer { return pythonPeer("dask", "dask", daskScript, workers, slots) }

// pythonPeer uses the Python that is installed beside a program of the tool's.
func pythonPeer(tool, program, script string, workers, slots int) peer {
	path, err := exec.LookPath(program)
	if err != nil {
		return peer{tool: tool, argv: []string{program}}
	}
	python := filepath.Join(filepath.Dir(path), "python3")
	return peer{tool: tool, argv: []string{python, "-c", script, strconv.Itoa(workers), strconv.Itoa(slots)}, timesItself: true}
}
