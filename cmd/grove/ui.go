package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/web"
)

func newUICommand(g *globals) *cobra.Command {
	var port int
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Watch the grid and your jobs in a browser",
		Long: `Serve a live dashboard on this machine's loopback address until Ctrl-C, and print its
address. That holds a token, new for each run: whoever has it can read, cancel and
retry your jobs.`,
		Example: `  grove ui
  ssh -tL 7070:127.0.0.1:7070 HOST grove ui --port 7070    # another machine's`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runUI(cmd.Context(), g, port) },
	}
	cmd.Flags().Var(countFlag(&port, 0, math.MaxUint16), "port", "the port to listen on; 0 takes any that is free")
	return cmd
}

func runUI(ctx context.Context, g *globals, port int) error {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return fmt.Errorf("cannot serve the dashboard: %w; give another --port, or none", err)
	}
	defer func() { _ = listener.Close() }()
	s, err := g.connect(ctx)
	if err != nil {
		return err
	}
	token := rand.Text()
	server := &http.Server{
		Handler: web.New(web.Options{
			Node: s.Client, Token: token, Words: show.Words, Explain: show.Why,
			Retry: func(ctx context.Context, ref string, use web.Inputs) (api.Retried, error) {
				return retryFromPage(ctx, g, s, ref, use)
			},
		}),
		ReadTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	// A browser sends no server what follows the #.
	if _, err := fmt.Printf("http://%s/#token=%s\n", listener.Addr(), token); err != nil {
		return err
	}
	notef("Open that address in a browser on this machine. Ctrl-C stops the dashboard, and no job.")
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// retryFromPage is retry without the wait.
func retryFromPage(ctx context.Context, g *globals, s session, ref string, use web.Inputs) (none api.Retried, err error) {
	before, err := s.Status(ctx, ref)
	if err != nil {
		return none, err
	}
	if err := retriableHere(before); err != nil {
		return none, err
	}
	spec, err := s.Spec(ctx, string(before.ID))
	if err != nil {
		return none, err
	}
	o := retryOptions{same: use == web.InputsSame, refresh: use == web.InputsRefreshed}
	retried, err := o.retry(ctx, g, s, before, spec, sync.OnceValues(func() (job.Set, error) { return s.unsuccessful(ctx, before) }))
	if code, _ := exit.For(err); code == exit.BadUsage && !errors.As(err, new(*api.Error)) {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest suggests commands
		return none, web.InputsError(cause)
	}
	return retried, err
}
