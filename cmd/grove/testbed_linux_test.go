package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
)

// offspring returns the descendants of a process.
func offspring(p *process.Process) (all []*process.Process) {
	children, _ := p.Children() // one that has just ended has none
	for _, child := range children {
		all = append(append(all, child), offspring(child)...)
	}
	return all
}

func lingers(p *process.Process) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(int(p.Pid)) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestATestbedLeavesNothingBehind(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			temp := t.TempDir()
			const script = `sleep 600 & grove submit --array 1-4 --shell -- 'sleep 600; echo {}' >/dev/null
				until grove status last --json | grep -q '"running": [1-9]'; do sleep 0.05; done; echo ready; wait`
			bed := exec.Command("grove", "testbed", "../../configs/demo.toml", "--", "sh", "-c", script)
			bed.Env, bed.SysProcAttr = append(os.Environ(), "TMPDIR="+temp), &syscall.SysProcAttr{Setsid: true}
			out, err := bed.StdoutPipe()
			if err == nil {
				err = bed.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = bed.Process.Kill() }()
			if line, err := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
				t.Fatalf("the command printed %q: %v", line, err)
			}
			started := offspring(&process.Process{Pid: int32(bed.Process.Pid)})
			if len(started) < 8+3 {
				t.Fatalf("only %d processes run", len(started))
			}

			if err := bed.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			if _ = bed.Wait(); bed.ProcessState.ExitCode() != code {
				t.Errorf("the testbed ended with %v", bed.ProcessState)
			}
			for _, p := range started {
				if !comesTrue(func() bool { return !lingers(p) }) {
					line, _ := p.Cmdline()
					t.Fatalf("%s is still running", line)
				}
			}
			if left, _ := filepath.Glob(filepath.Join(temp, "*")); len(left) > 0 {
				t.Errorf("%v is still there", left)
			}
		})
	}
}

func TestTheDemoCountsPrimesOverTheGrid(t *testing.T) {
	if _, err := exec.LookPath("awk"); err != nil {
		t.Skip(err)
	}
	demo := exec.Command("grove", "demo")
	demo.Env = append(os.Environ(), "GOMAXPROCS=1") // which keeps the long job small
	out, err := demo.CombinedOutput()
	text := string(out)
	if err != nil || strings.Count(text, "the known answer") != 2 || strings.Contains(text, "\x1b") {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, want := range []string{"manages cluster, site, grid", "78,498 primes", "grove up --join TOKEN"} {
		if !strings.Contains(text, want) {
			t.Errorf("the demo lacks %q:\n%s", want, text)
		}
	}
	if strings.Count(text, " 0 at the other site") == 2 && !strings.Contains(text, "cannot confine") {
		t.Errorf("no task reached the other site:\n%s", text)
	}
}
