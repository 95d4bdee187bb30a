package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/demo"
	"github.com/grovegrid/grove/configs"
	"github.com/grovegrid/grove/sim/scenario"
	"github.com/grovegrid/grove/sim/testbed"
)

func newDemoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run a small grid on this machine, and show where tasks go",
		Long: `Start two sites of two clusters as real processes on this machine, run two jobs on
them, and show where the tasks went. It takes about ten seconds, uses only
loopback, and leaves nothing behind.`,
		Example: "  grove demo",
		Args:    noArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context()) },
	}
}

func runDemo(ctx context.Context) error {
	s, err := scenario.Parse("demo.toml", configs.Demo, "")
	if err != nil {
		return err
	}
	world, err := s.Build(1)
	if err != nil {
		return err
	}
	tour, err := demo.New(os.Stdout)
	if err != nil {
		return err
	}
	if err := withTestbed(ctx, world, func(bed *testbed.Bed) error { return tour.Run(ctx, bed) }); err != nil {
		return err
	}
	return tour.Farewell()
}
