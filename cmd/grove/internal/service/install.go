package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/grovegrid/grove/node/config"
)

// Install writes the service, has it start with the machine or the user's session, and starts it afresh.
func (s Service) Install(ctx context.Context, files []File) error {
	if s.System {
		account := fmt.Sprintf(`u %s - "Grove system node" %s`, config.SystemGroup, config.SystemHome)
		if err := run(ctx, "systemd-sysusers", "--inline", account); err != nil {
			return err
		}
	}
	for _, f := range files {
		if err := f.write(); err != nil {
			return fmt.Errorf("cannot write the service: %w; --print shows what to write by hand", err)
		}
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unitName}, {"restart", unitName}} {
		if err := s.systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write() error {
	mode := fs.FileMode(0o644)
	if f.Secret {
		mode = 0o600
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	// A file that is there would keep its mode.
	if err := os.Remove(f.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(f.Path, []byte(f.Text), mode)
}

// Uninstall stops the service and removes its files. Other hosts may be using the unit of a
// home that is PerHost, so that stays, and does nothing on a host without settings.
func (s Service) Uninstall(ctx context.Context, files []File) error {
	args := []string{"disable", "--now", unitName}
	if s.PerHost {
		args, files = []string{"stop", unitName}, files[:1]
	}
	if err := s.systemctl(ctx, args...); err != nil {
		return err
	}
	for _, f := range files {
		if err := os.Remove(f.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the service is stopped, but %w: remove it by hand", err)
		}
	}
	return s.systemctl(ctx, "daemon-reload")
}

// CheckSystemd says why the service's manager cannot be used.
func (s Service) CheckSystemd(ctx context.Context) error {
	if err := s.systemctl(ctx, "show", "--property=Version"); err != nil {
		return fmt.Errorf("%w\nA service needs systemd, and a user's needs a login rather than su. Without those, have any supervisor run `grove up --service`", err)
	}
	return nil
}

// Active reports whether the node's process runs.
func (s Service) Active(ctx context.Context) bool {
	return s.systemctl(ctx, "is-active", "--quiet", unitName) == nil
}

// Journal returns the command that shows the node's log.
func (s Service) Journal() string {
	if s.System {
		return "sudo journalctl -u grove"
	}
	return "journalctl --user -u grove"
}

func (s Service) systemctl(ctx context.Context, args ...string) error {
	if !s.System {
		args = append([]string{"--user"}, args...)
	}
	return run(ctx, "systemctl", args...)
}

func run(ctx context.Context, program string, args ...string) error {
	if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("`%s %s` failed: %s", program, strings.Join(args, " "), strings.TrimSpace(err.Error()+"\n"+string(output)))
	}
	return nil
}

// CheckProgram refuses a program that the system node's user could not run, or that another could replace.
func CheckProgram(program string) error {
	for _, dir := range []string{"/usr/", "/opt/", "/bin/", "/nix/store/", "/gnu/store/"} {
		if strings.HasPrefix(program, dir) {
			return nil
		}
	}
	return fmt.Errorf("the system node cannot rely on a program in %s: run `sudo install %s /usr/local/bin/grove`, and then that copy", filepath.Dir(program), program)
}

// CheckWritable refuses a share that the unit, or its mount, makes read-only.
func CheckWritable(share string) error {
	probe, err := os.CreateTemp(share, ".grove-")
	if err == nil {
		return errors.Join(probe.Close(), os.Remove(probe.Name()))
	}
	if errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("the share %s is read-only to the system node: run `sudo grove service install` with these settings, which opens it in the unit", share)
	}
	return nil // the node may write further down, and reports a share that is missing
}
