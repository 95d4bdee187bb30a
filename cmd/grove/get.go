package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/follow"
	"github.com/grovegrid/grove/cmd/grove/internal/outputs"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

type getOptions struct {
	merge  bool
	output outputOptions
}

func newGetCommand(g *globals) *cobra.Command {
	var o getOptions
	cmd := &cobra.Command{
		Use:   "get JOB DIR",
		Short: "Write the files that a job's tasks created",
		Long: `Write every file that a job's finished tasks created or changed, whether or not an
-o asked for it. Each task's go to DIR/INDEX/, where INDEX counts from 1.`,
		Example: `  grove get last results
  grove get --merge sweep .`,
		Args: cobra.MatchAll(jobArgs(1), func(_ *cobra.Command, args []string) error {
			if len(args) < 2 || args[1] == "" {
				return errors.New("name a job, and then the folder to write its files to")
			}
			return nil
		}),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, word string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveFilterDirs
			}
			return g.completeJobs(cmd, args, word)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runGet(cmd.Context(), g, o, args[0], args[1]) },
	}
	cmd.Flags().BoolVar(&o.merge, "merge", false, "write the files of all successful tasks into one tree")
	o.output.addOverwriteFlag(cmd)
	return cmd
}

func runGet(ctx context.Context, g *globals, o getOptions, ref, dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return exit.Usagef("%s is not a folder: name one, or a new name", dir)
	}
	s, status, spec, err := g.openJob(ctx, ref)
	if err != nil {
		return err
	}
	target := outputs.Options{Dir: dir, Home: s.home.Dir, Layout: outputs.ByTask, Overwrite: o.output.overwrite}
	if o.merge {
		target.Layout = outputs.Merged
	}
	options := o.output.following(s, status.ID, spec)
	if options.Files, err = outputs.New(spec, target); err != nil {
		return err
	}
	if err := follow.Get(ctx, s.Client, options); err != nil {
		return err
	}
	for _, line := range options.Files.Report(status, s.command) {
		notef("%s", line)
	}
	if !status.State.Ended() {
		notef("grove: no result yet for %s; `%s wait %s` waits for the rest", show.Count(status.Queued+status.Running, "task"), s.command, status.ID)
	}
	if err := options.Files.Err(); err != nil || !status.State.Ended() {
		return err
	}
	return s.Collected(ctx, status.ID)
}
