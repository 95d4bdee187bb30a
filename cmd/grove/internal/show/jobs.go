package show

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

// Jobs writes one row for each job, with its user if there may be several.
func Jobs(w io.Writer, jobs []api.Status, users bool) error {
	t := newTable(w)
	row := func(user string, cells ...string) {
		if users {
			cells = slices.Insert(cells, 1, user)
		}
		t.row(cells...)
	}
	row("USER", "ID", "NAME", "STATE", "SUCCEEDED", "FAILED", "SUBMITTED", "COMMAND")
	for _, j := range jobs {
		row(submitter(j), string(j.ID), cmp.Or(j.Name, "-"), jobState(j), fmt.Sprintf("%d/%d", j.Succeeded, j.Total),
			strconv.Itoa(j.Failed), clock(j.Submitted), Clip(Words(j.Command), 60))
	}
	return t.flush()
}

// submitter adds the user ID of a system node's caller.
func submitter(s api.Status) string {
	if s.Caller == job.Owner {
		return Clip(s.User, 24)
	}
	return fmt.Sprintf("%s:%d", Clip(s.User, 24), s.Caller)
}

// jobState tells a job that waits for earlier ones from one that waits for slots.
func jobState(s api.Status) string {
	if s.Held && !s.State.Ended() {
		return "held"
	}
	return string(s.State)
}

// Status describes one job.
func Status(w io.Writer, s api.Status) error {
	t := newTable(w)
	t.row("Job", string(s.ID))
	if s.Name != "" {
		t.row("Name", s.Name)
	}
	t.row("Command", Words(s.Command))
	t.row("State", jobState(s))
	if s.Reason != "" {
		t.row("Reason", s.Reason)
	}
	t.row("Tasks", Counts(s.Progress))
	t.row("Safe", safety(s))
	if s.Remote {
		t.row("Origin", Holder(s.Origin))
	}
	t.row("Submitted", clock(s.Submitted))
	if !s.Finished.IsZero() {
		t.row("Finished", clock(s.Finished)+", after "+Duration(s.Finished.Sub(s.Submitted)))
	}
	if len(s.Nodes) > 0 {
		t.row("Task time", seconds(s.RunSeconds)+", with "+seconds(s.CPUSeconds)+" of CPU")
		t.row("Ran on", Places(s))
	}
	if s.Disagreements > 0 {
		t.row("Disagreed", Disagreements(s))
	}
	t.forecast(s)
	return t.flush()
}

// Holder names a node, by the start of its ID if need be.
func Holder(h api.Holder) string { return cmp.Or(h.Name, fmt.Sprintf("%.8s", h.ID)) }

func safety(s api.Status) string {
	names := make([]string, len(s.Keepers))
	for k, h := range s.Keepers {
		names[k] = Holder(h)
	}
	switch {
	case s.Safe:
		return "yes, kept by " + english.WordSeries(names, "and")
	case len(names) > 0:
		return "no, waiting for " + english.WordSeries(names, "and")
	}
	return "no, it has no keeper"
}

// Counts writes "3 tasks succeeded" or "of 3 tasks, 2 succeeded, 1 failed".
func Counts(p api.Progress) string {
	var parts []string
	for _, part := range []struct {
		tasks int
		state api.State
	}{
		{p.Succeeded, api.StateSucceeded}, {p.Failed, api.StateFailed}, {p.Cancelled, api.StateCancelled},
		{p.Running, api.StateRunning}, {p.Queued, api.StateQueued},
	} {
		if part.tasks == p.Total {
			return Count(p.Total, "task") + " " + string(part.state)
		}
		if part.tasks > 0 {
			parts = append(parts, Number(part.tasks)+" "+string(part.state))
		}
	}
	return Count(p.Total, "task") + ": " + strings.Join(parts, ", ")
}

// Places says where a job's tasks ran: by node and, if there are several, by cluster.
func Places(s api.Status) string {
	text := shares(s.Nodes, "node", func(sh api.Share) string { return sh.Node })
	if len(s.Clusters) > 1 {
		text += " in " + shares(s.Clusters, "cluster", func(sh api.Share) string { return sh.Site + "/" + sh.Cluster })
	}
	return Harmless(text)
}

// Disagreements says on how many tasks nodes gave different answers, and whose were not accepted.
func Disagreements(s api.Status) string {
	const most = 8
	var parts []string
	for _, d := range s.Dissenters[:min(len(s.Dissenters), most)] {
		parts = append(parts, d.Node+" ("+Number(d.Tasks)+")")
	}
	if len(s.Dissenters) > most {
		parts = append(parts, "…")
	}
	return Harmless("on " + Count(s.Disagreements, "task") + "; not accepted: " + strings.Join(parts, ", "))
}

func shares(all []api.Share, noun string, name func(api.Share) string) string {
	const most = 8
	if len(all) == 1 {
		return name(all[0])
	}
	var parts []string
	for _, share := range all[:min(len(all), most)] {
		parts = append(parts, name(share)+": "+Number(share.Tasks))
	}
	if len(all) > most {
		parts = append(parts, "…")
	}
	return Count(len(all), noun) + " (" + strings.Join(parts, ", ") + ")"
}

// EachTask calls its argument for every task of a job, until that fails.
type EachTask func(func(api.Task) error) error

// Tasks writes one row for each task.
func Tasks(w io.Writer, each EachTask) error {
	t := newTable(w)
	t.row("INDEX", "STATE", "NODE", "ATTEMPTS", "STARTED", "TIME", "CPU", "RESULT")
	err := each(func(task api.Task) error {
		elapsed, cpu := "-", "-"
		if !task.Finished.IsZero() {
			elapsed, cpu = seconds(task.RunSeconds), seconds(task.CPUSeconds)
		}
		result := cmp.Or(task.Reason, "-")
		if task.Exit != nil {
			result = strings.TrimSuffix(ExitCode(*task.Exit)+": "+task.Reason, ": ")
		} else if task.Signal != 0 {
			result = Signal(task.Signal)
		}
		if len(task.Outvoted) > 0 {
			result += "; not accepted: " + strings.Join(task.Outvoted, ", ")
		}
		t.row(fmt.Sprint(task.Index), string(task.State), cmp.Or(task.Node, "-"), strconv.Itoa(task.Attempts),
			clock(task.Started), elapsed, cpu, result)
		return t.turnPage()
	})
	return cmp.Or(err, t.flush())
}

// TasksJSON writes a job's status with one more field, "tasks", as they arrive.
func TasksJSON(w io.Writer, s api.Status, each EachTask) error {
	var head bytes.Buffer
	if err := JSON(&head, s); err != nil {
		return err
	}
	out := bufio.NewWriter(w) // keeps the first error for Flush to return
	_, _ = fmt.Fprintf(out, "%s,\n  \"tasks\": [", bytes.TrimSuffix(head.Bytes(), []byte("\n}\n")))
	separator := ""
	err := each(func(task api.Task) error {
		row, err := json.Marshal(task)
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n    %s", separator, row)
		}
		separator = ","
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return out.Flush()
}

// ExitCode words a program's exit code.
func ExitCode(code int) string { return fmt.Sprintf("exit code %d", code) }

// Signal words the signal that killed a program.
func Signal(number int) string { return fmt.Sprintf("signal %d (%v)", number, syscall.Signal(number)) }

func clock(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}
