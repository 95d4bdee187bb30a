// Command grove runs a node of a grid, and runs jobs on the grid. Each command has
// one file, which parses, calls and prints; the logic is in the packages below.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	// A broken pipe becomes an error from the write. Ignoring the signal instead
	// would pass that on to every process that this one starts.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	os.Exit(int(execute(ctx)))
}

func execute(ctx context.Context) exit.Code {
	root := newRootCommand()
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !parsed {
		err = exit.Usagef("%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	code, report := exit.For(err)
	if report {
		printError(err)
	}
	return code
}

func printError(err error) {
	lines := strings.Split(strings.ReplaceAll(err.Error(), "\t", "  "), "\n")
	for k, line := range lines {
		lines[k] = show.Harmless(line)
	}
	if advice := exit.Advice(err); advice != "" {
		lines = append(lines, advice)
	}
	notef("grove: %s", strings.Join(lines, "\n"))
}

// notef writes a line to stderr. Nothing can be done if that fails.
func notef(format string, args ...any) { _, _ = fmt.Fprintf(os.Stderr, format+"\n", args...) }
