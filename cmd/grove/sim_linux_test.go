package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestCtrlCEndsASimulationWithoutOutput(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	cmd := exec.CommandContext(t.Context(), "grove", "sim", "../../configs/world.toml", "--policy", "all", "--seeds", "10", "--report", page)
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stderr).ReadString('\n') // it has begun to play
	}
	if err == nil {
		err = cmd.Process.Signal(os.Interrupt)
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait()
	if _, err := os.Stat(page); cmd.ProcessState.ExitCode() != 130 || stdout.Len() > 0 || err == nil {
		t.Errorf("ended with %v and stdout %q; the page: %v", cmd.ProcessState, &stdout, err)
	}
}
