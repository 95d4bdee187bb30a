package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/job"
)

func newCompletionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a script that completes commands, flags and jobs in a shell",
		Example: `  source <(grove completion bash)
  grove completion fish > ~/.config/fish/completions/grove.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE:      func(cmd *cobra.Command, args []string) error { return runCompletion(cmd.Root(), args) },
	}
}

func runCompletion(root *cobra.Command, args []string) error {
	if len(args) == 1 {
		switch args[0] {
		case "bash":
			return root.GenBashCompletionV2(os.Stdout, true)
		case "zsh":
			return root.GenZshCompletion(os.Stdout)
		case "fish":
			return root.GenFishCompletion(os.Stdout, true)
		case "powershell":
			return root.GenPowerShellCompletionWithDesc(os.Stdout)
		}
	}
	return exit.Usagef("name one shell: bash, zsh, fish or powershell")
}

// completeJobs offers the jobs of a running node. Pressing Tab never starts one.
func (g *globals) completeJobs(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	refs := []cobra.Completion{job.Last}
	if s, err := g.dial(cmd.Context()); err == nil {
		jobs, _ := s.Jobs(cmd.Context())
		offered := map[string]bool{"": true, job.Last: true}
		for _, j := range slices.Backward(jobs) {
			refs = append(refs, cobra.CompletionWithDesc(string(j.ID), show.Clip(show.Words(j.Command), 40)))
			if !offered[j.Name] {
				refs, offered[j.Name] = append(refs, j.Name), true
			}
		}
	}
	return refs, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
