package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/manual"
)

// newHelpCommand replaces cobra's, which exits 0 for a command that does not exist.
func newHelpCommand() *cobra.Command {
	var man bool
	cmd := &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: "  grove help run\n  grove help --man | man -l -",
		RunE: func(cmd *cobra.Command, args []string) error {
			if man {
				return manual.Write(os.Stdout, cmd.Root())
			}
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return exit.Usagef("%s\nSee `grove --help`.", strings.TrimSpace(err.Error()))
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
	cmd.Flags().BoolVar(&man, "man", false, "print the man page, which covers every command")
	return cmd
}
