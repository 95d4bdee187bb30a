package history

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/grovegrid/grove/node/api"
)

const swfHeader = `; Version: 2.2
; Computer: Grove
; UnixStartTime: %d
; Note: Each record is the last attempt at one task. Times have fractions of a second.
; Note: The executable numbers the commands, and the partition the clusters that ran them.
`

const unknown = "-1"

// swfStatus has the states of the tasks that have ended.
var swfStatus = map[api.State]int{api.StateFailed: 0, api.StateSucceeded: 1, api.StateCancelled: 5}

// numbering stands in for names, as the format has only numbers.
type numbering map[string]int

func (n numbering) of(name string) int {
	if n[name] == 0 {
		n[name] = len(n) + 1
	}
	return n[name]
}

// SWF writes a log in Standard Workload Format, with a record for each task that has ended. There must be a job.
func SWF(ctx context.Context, w io.Writer, from Source, jobs []api.Status) error {
	jobs = inOrder(jobs)
	out, epoch, records := bufio.NewWriter(w), jobs[0].Submitted.Truncate(time.Second), 0
	users, commands, clusters := numbering{}, numbering{}, numbering{}
	_, _ = fmt.Fprintf(out, swfHeader, epoch.Unix()) // its error stays for the next write
	for _, j := range jobs {
		spec, err := from.Spec(ctx, string(j.ID))
		if err != nil {
			return err
		}
		width, limit, kilobytes := spec.Needs.Width(), unknown, int64(-1)
		if spec.TimeLimit > 0 {
			limit = seconds(spec.TimeLimit.Seconds())
		}
		if spec.Needs.Memory > 0 {
			kilobytes = int64(spec.Needs.Memory) / 1024 / int64(width)
		}
		submit, user, command := seconds(j.Submitted.Sub(epoch).Seconds()), users.of(j.User), commands.of(fmt.Sprintf("%q", j.Command))
		err = from.Tasks(ctx, string(j.ID), func(t api.Task) error {
			status, ended := swfStatus[t.State]
			if !ended {
				return nil
			}
			wait, run, cpu, allocated, partition := unknown, unknown, unknown, -1, -1
			if hasResult(t) && !t.Started.IsZero() {
				wait = seconds(max(t.Started.Sub(j.Submitted), 0).Seconds()) // the two clocks may differ
				run, cpu = seconds(t.RunSeconds), seconds(t.CPUSeconds/float64(width))
				allocated, partition = width, clusters.of(t.Site+"/"+t.Cluster)
			}
			records++
			_, err := fmt.Fprintln(out, records, submit, wait, run, allocated, cpu, unknown, width, limit, kilobytes,
				status, user, unknown, command, unknown, partition, unknown, unknown)
			return err
		})
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
