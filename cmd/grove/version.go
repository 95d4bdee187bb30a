package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print Grove's version, and the commit that it was built from",
		Example: "  grove version",
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Println("grove", version())
			return err
		},
	}
}

// version is what the Go toolchain stamped on the binary. It knows the commit only in a clone.
func version() string {
	release, commit := "(devel)", "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		release = cmp.Or(info.Main.Version, release)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s commit %s %s %s/%s", release, commit, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
