package node

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
)

func (n *node) status(r *http.Request) (api.Status, error) {
	s, err := n.find(r)
	if err != nil {
		return api.Status{}, err
	}
	status, _, err := n.explained(r.Context(), s)
	if err == nil {
		n.name(r.Context(), &status, s)
	}
	return status, err
}

func (n *node) statusOf(ctx context.Context, s *ledger.Summary) (api.Status, error) {
	o, err := n.outlookOf(ctx, s)
	return n.newStatus(ctx, s, o), err
}

func newProgress(s *ledger.Summary, o outlook) api.Progress {
	p := api.Progress{Total: s.Total, Succeeded: s.Succeeded, Failed: s.Failed}
	if left := s.Total - s.Recorded(); s.Done {
		p.Cancelled = left
	} else {
		p.Running, p.RemainingSeconds = min(o.running, left), remainingSeconds(o.Insight)
		p.Queued = left - p.Running
	}
	switch {
	case p.Cancelled > 0:
		p.State = api.StateCancelled
	case s.Done && p.Failed > 0:
		p.State = api.StateFailed
	case s.Done:
		p.State = api.StateSucceeded
	case p.Queued == p.Total:
		p.State = api.StateQueued
	default:
		p.State = api.StateRunning
	}
	return p
}

func (n *node) newStatus(ctx context.Context, s *ledger.Summary, o outlook) api.Status {
	status := api.Status{
		ID: s.ID, Progress: newProgress(s, o), Name: s.Name, Command: s.Command,
		Submitted: s.Submitted, Finished: s.Finished, RunSeconds: s.RunSeconds, CPUSeconds: s.CPUSeconds,
		Collected: s.Collected(), Held: s.Held && !s.Done, Reason: reasonOf(s), Nodes: []api.Share{}, Clusters: []api.Share{},
		Safe: s.Safe, User: n.userOf(&s.Entry), Caller: s.Caller, Origin: api.Holder{ID: n.self.ID}, Keepers: []api.Holder{},
	}
	if s.Copy {
		status.Origin.ID = s.Origin.ID
	}
	if status.Remote = n.callerOf(ctx).ID != status.Origin.ID || accountOf(ctx) != s.Caller; o.unsettled {
		status.Safe = o.safety.Safe
	}
	for _, k := range s.Keepers {
		status.Keepers = append(status.Keepers, api.Holder{ID: k.ID})
	}
	for k, share := range s.Shares {
		site, cluster := share.Cluster.Names()
		status.Nodes = append(status.Nodes, api.Share{Node: share.Node, Cluster: cluster, Site: site, Tasks: share.Tasks})
		if k == 0 || status.Nodes[k-1].Cluster != cluster || status.Nodes[k-1].Site != site {
			status.Clusters = append(status.Clusters, api.Share{Cluster: cluster, Site: site})
		}
		status.Clusters[len(status.Clusters)-1].Tasks += share.Tasks
	}
	mostFirst := func(a, b api.Share) int { return cmp.Compare(b.Tasks, a.Tasks) }
	slices.SortStableFunc(status.Nodes, mostFirst)
	slices.SortStableFunc(status.Clusters, mostFirst)
	status.Disagreements = s.Disagreements
	for _, d := range s.Dissents {
		status.Dissenters = append(status.Dissenters, api.Dissent{Node: d.Node, Tasks: d.Tasks})
	}
	slices.SortStableFunc(status.Dissenters, func(a, b api.Dissent) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return status
}

// tasks streams a row for every task of a job.
func (n *node) tasks(r *http.Request, send func(api.Frame) error) error {
	const rowsPerFrame = 512
	s, err := n.find(r)
	if err != nil {
		return err
	}
	running := map[job.Index]core.Running{}
	err = n.do(r.Context(), func() {
		for _, task := range n.core.Running(s.ID) {
			running[task.Index] = task
		}
	})
	if err != nil {
		return err
	}
	rows := make([]api.Task, 0, min(s.Total, rowsPerFrame))
	for done := 0; done < s.Total; done += len(rows) {
		through := job.Index(min(done+rowsPerFrame, s.Total))
		page, err := n.ledger.Read(s.ID, ledger.Query{ByIndex: true, After: job.Index(done), Through: through})
		if err != nil {
			return err
		}
		if page.More {
			through = page.Next.After
		}
		rows = rows[:0]
		for i := job.Index(done + 1); i <= through; i++ {
			row := api.Task{Index: i, State: api.StateQueued}
			if len(page.Results) > 0 && page.Results[0].Index == i {
				row, page.Results = api.TaskOf(&page.Results[0]), page.Results[1:]
			} else if page.Summary.Done {
				row.State = api.StateCancelled
			} else if task, ok := running[i]; ok {
				row.State, row.Node, row.Attempts = api.StateRunning, task.Node, int(task.Try)
			}
			rows = append(rows, row)
		}
		body, err := json.Marshal(rows)
		if err != nil {
			return err
		}
		if err := send(api.Frame{Job: s.ID, Last: int(through) == s.Total, Body: body}); err != nil {
			return err
		}
	}
	return nil
}
