// Package exit maps errors to the command's exit codes. It may import node/api.
package exit

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/grovegrid/grove/node/api"
)

// Code is an exit code. As an error, it ends the command without a message.
type Code int

// The exit codes.
const (
	OK          Code = 0
	TaskFailed  Code = 1 // or was cancelled
	BadUsage    Code = 2 // or bad input
	Unable      Code = 3
	Interrupted Code = 130
)

func (c Code) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

type usageError struct{ error }

// Usage marks err as the user's to correct.
func Usage(err error) error { return usageError{err} }

// Usagef returns an error that is the user's to correct.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// For returns the code that err ends the command with, and whether to print err.
func For(err error) (code Code, report bool) {
	var refusal *api.Error
	switch {
	case err == nil, errors.Is(err, syscall.EPIPE): // the reader has all that it wants
		return OK, false
	case errors.As(err, &code):
		return code, false
	case errors.Is(err, context.Canceled):
		return Interrupted, false
	case errors.As(err, new(usageError)):
		return BadUsage, true
	case errors.As(err, &refusal):
		return Code(refusal.ExitCode()), true
	}
	return Unable, true
}

// Interruptible calls fn, which may block on something that takes no context, and
// abandons it if ctx ends first. It suits only a process that is then about to exit.
func Interruptible[T any](ctx context.Context, fn func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = fn()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
