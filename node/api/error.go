package api

import (
	"fmt"
	"net/http"
)

// Kind says whose fault an Error is.
type Kind string

// The kinds of error.
const (
	Invalid  Kind = "invalid"   // the request is wrong, or needs force
	NotFound Kind = "not_found" // it names no job
	Refused  Kind = "refused"   // the node's role or state does not allow it
	Failed   Kind = "failed"    // the node tried and could not
	// Unreachable says that no node with a copy of the job answers now.
	Unreachable Kind = "unreachable"
	// Missing says that this copy of the job lacks an output. Its task may have run again.
	Missing Kind = "missing"
)

// Error is a node's answer to a request that it did not carry out.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// Errorf returns an Error with a formatted message.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Changed is the error for an input that is not what it was when it was listed.
func Changed(path string) *Error {
	return Errorf(Invalid, "the input %q changed while it was being sent: try again once nothing writes to it", path)
}

func (e *Error) Error() string { return e.Message }

// ExitCode is 2 for bad usage or input, and 3 where Grove could not do it.
func (e *Error) ExitCode() int {
	if e.Kind == Invalid || e.Kind == NotFound {
		return 2
	}
	return 3
}

// HTTPStatus returns the status of the response that carries e.
func (e *Error) HTTPStatus() int {
	switch e.Kind {
	case Invalid:
		return http.StatusBadRequest
	case NotFound:
		return http.StatusNotFound
	case Refused:
		return http.StatusForbidden
	}
	return http.StatusInternalServerError
}
