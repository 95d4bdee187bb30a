package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// peakRSS is in bytes, and counts mapped files as well as the heap.
func peakRSS(pid int) (int64, error) { return memoryOf(pid, "VmHWM") }

// memoryOf returns a line of a process's status, in bytes.
func memoryOf(pid int, key string) (int64, error) {
	kibibytes, err := procNumber(pid, "status", key)
	return kibibytes << 10, err
}

// bytesWritten counts writes to files and sockets alike.
func bytesWritten(pid int) (int64, error) { return procNumber(pid, "io", "wchar") }

func procNumber(pid int, file, key string) (n int64, _ error) {
	path := fmt.Sprintf("/proc/%d/%s", pid, file)
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), key+":")
	if _, err := fmt.Sscan(rest, &n); err != nil {
		return 0, fmt.Errorf("read %s in %s: %w", key, path, err)
	}
	return n, nil
}

// familyCPU is the time that the living threads of a process and its descendants have run.
func familyCPU(pid int) (sum time.Duration) {
	self := strconv.Itoa(pid)
	for _, p := range append(descendants(self), relative{pid: self}) {
		sum += processCPU(p.pid)
	}
	return sum
}

// processCPU leaves out the descendants.
func processCPU(pid string) (sum time.Duration) {
	threads, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "schedstat"))
	for _, thread := range threads {
		text, _ := os.ReadFile(thread) // it may have ended
		var ran time.Duration
		_, _ = fmt.Sscan(string(text), &ran)
		sum += ran
	}
	return sum
}

// descendants leaves out those that end while it looks.
func descendants(pid string) (found []relative) {
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if started, alive := startOf(child); alive {
				found = append(append(found, relative{child, started}), descendants(child)...)
			}
		}
	}
	return found
}

// startOf tells a process from a later one with its number.
func startOf(pid string) (started string, alive bool) {
	const state, startTime = 0, 19 // among the fields after the name; see proc_pid_stat(5)
	stat, _ := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return "", false
	}
	return fields[startTime], true
}
