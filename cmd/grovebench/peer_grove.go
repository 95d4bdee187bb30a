package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

// An origin is a running node that takes a benchmark's jobs.
type origin struct {
	*client.Client
	info api.Info
	home string
}

func (r *rig) groveAt(home string, args ...string) []string {
	return append([]string{r.grove, "--home", home}, args...)
}

func (r *rig) dial(ctx context.Context, dir string) (*origin, error) {
	home, err := config.OpenHome(dir)
	if err != nil {
		return nil, err
	}
	o := &origin{home: dir}
	if o.Client, err = client.Dial(home); err != nil {
		return nil, err
	}
	if o.info, err = o.Info(ctx); err != nil {
		o.Close()
		return nil, err
	}
	if !o.info.Confined {
		r.notef("this system cannot confine tasks, so Grove's figures leave out that cost")
	}
	return o, nil
}

// startAlone starts a background node in a new home. It stays until stop.
func (r *rig) startAlone(ctx context.Context, slots string) (_ *origin, stop func() error, _ error) {
	home, err := os.MkdirTemp(r.dir, "home")
	if err != nil {
		return nil, nil, err
	}
	down := func() error {
		_, _, err := timed(r.command(context.WithoutCancel(ctx), r.groveAt(home, "down")...))
		return errors.Join(err, os.RemoveAll(home))
	}
	start := r.command(ctx, r.groveAt(home, "jobs")...)
	start.Env = append(start.Env, "GROVE_SLOTS="+slots, "GROVE_DEDICATED=true")
	if _, _, err := timed(start); err != nil {
		return nil, nil, errors.Join(err, down())
	}
	o, err := r.dial(ctx, home)
	if err != nil {
		return nil, nil, errors.Join(err, down())
	}
	return o, func() error {
		o.Close()
		return down()
	}, nil
}

func (r *rig) groveOn(o *origin) peer {
	return peer{tool: "grove", argv: r.groveAt(o.home, "run", "--lines", "-", "--"), audit: o.audit}
}

// audit wants the last job to have a recorded success for each task.
func (o *origin) audit(ctx context.Context, tasks int) error {
	status, err := o.Status(ctx, "last")
	if err == nil && (status.Total != tasks || status.Succeeded != tasks) {
		return fmt.Errorf("%d tasks should have succeeded, but the job has %+v", tasks, status.Progress)
	}
	return err
}
