package main

import (
	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
)

// newHelpCommand replaces cobra's, which exits 0 for a command that does not exist.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Explain a command",
		Example: "  grove help run",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return exit.Usage(err)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
