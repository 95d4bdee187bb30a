// Package history exports jobs' tasks, for a spreadsheet or for the simulator. It holds
// few jobs' lists of values at a time, and no task.
//
// It may import node/api, node/job and cmd/grove/internal/show.
package history

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// Source is the part of a node's client that an export needs.
type Source interface {
	Spec(ctx context.Context, ref string) (*job.Spec, error)
	Tasks(ctx context.Context, ref string, fn func(api.Task) error) error
}

// inOrder returns each job once, oldest first.
func inOrder(jobs []api.Status) []api.Status {
	jobs = slices.SortedFunc(slices.Values(jobs), func(a, b api.Status) int {
		return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.ID, b.ID))
	})
	return slices.CompactFunc(jobs, func(a, b api.Status) bool { return a.ID == b.ID })
}

// seconds keeps microseconds, and has no exponent.
func seconds(s float64) string { return strconv.FormatFloat(s, 'f', 6, 64) }

func hasResult(t api.Task) bool { return t.State == api.StateSucceeded || t.State == api.StateFailed }
