package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this program on PATH as grove, so that tests run it as users do.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"grove": main}) }

func needTasks(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("native tasks need Linux")
	}
}

func TestScripts(t *testing.T) {
	needTasks(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("GROVE_HOME", home)
			env.Setenv("GROVE_SLOTS", "2")
			env.Setenv("GROVE_NAME", "n1")
			env.Setenv("GROVE_DEDICATED", "true") // or the other tests would count as an owner's load
			env.Defer(func() { _ = exec.Command("grove", "down", "--home", home).Run() })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": scriptExits, "until": scriptUntil},
	})
}

// scriptExits is `exits CODE COMMAND...`.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exited.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// scriptUntil is `until PATTERN COMMAND...`, which repeats the command until its stdout matches.
func scriptUntil(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[0])
	if !comesTrue(func() bool { return ts.Exec(args[1], args[2:]...) == nil && pattern.MatchString(ts.ReadFile("stdout")) }) {
		ts.Fatalf("stdout never matched %s", pattern)
	}
}

// patience is how long a test waits for what should take a moment.
const patience = time.Minute

func comesTrue(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
