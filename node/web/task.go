package web

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/job"
)

// Of a long output, endBytes are shown from each end. The end of one past maxSkipped is too far to read to.
const endBytes, maxSkipped = 16 << 10, 64 << 20

type taskView struct {
	Values string    `json:"values"`
	Result *api.Task `json:"result"` // null if it has none
	Stdout excerpt   `json:"stdout"`
	Stderr excerpt   `json:"stderr"`
}

type excerpt struct {
	Head    string `json:"head"`
	Skipped int64  `json:"skipped"` // bytes
	Tail    string `json:"tail"`
}

func (s *server) task(r *http.Request) (v taskView, err error) {
	ctx, ref, given := r.Context(), jobOf(r), r.URL.Query().Get("index")
	number, err := strconv.Atoi(given)
	if err != nil || number < 1 || number > job.MaxTasks {
		return v, api.Errorf(api.Invalid, "%q is not a task's index: use a whole number, counting from 1", given)
	}
	index := job.Index(number)
	var found client.Update
	err = s.Node.Watch(ctx, ref, api.Watch{Order: api.ByIndex, From: api.Cursor{Index: index - 1}, Through: index}, func(u client.Update) error {
		if len(found.Results) == 0 {
			found = u
		}
		return nil
	})
	if err != nil {
		return v, err
	}
	if number > found.Progress.Total {
		return v, api.Errorf(api.Invalid, "job %s has no task %d: its last is %d", found.Job, number, found.Progress.Total)
	}
	template, err := s.templates.get(string(found.Job), func() (*job.Template, error) {
		spec, err := s.Node.Spec(ctx, string(found.Job))
		if err != nil {
			return nil, err
		}
		return job.NewTemplate(spec), nil
	})
	if err != nil {
		return v, err
	}
	if v.Values = s.Words(template.Values(index)); len(found.Results) == 0 {
		return v, nil
	}
	result := &found.Results[0]
	v.Result = new(api.TaskOf(result))
	if v.Stdout, err = s.excerpt(ctx, found.Job, &result.Stdout); err != nil {
		return v, err
	}
	v.Stderr, err = s.excerpt(ctx, found.Job, &result.Stderr)
	return v, err
}

func (s *server) excerpt(ctx context.Context, id job.ID, o *job.Output) (excerpt, error) {
	content, err := s.Node.Output(ctx, id, o)
	if err != nil {
		return excerpt{}, err
	}
	defer func() { _ = content.Close() }()
	if o.Size <= 2*endBytes {
		whole, err := io.ReadAll(io.LimitReader(content, 2*endBytes))
		return excerpt{Head: string(whole)}, err
	}
	head, err := io.ReadAll(io.LimitReader(content, endBytes))
	skipped := o.Size - 2*endBytes
	if err != nil || skipped > maxSkipped {
		return excerpt{Head: string(head), Skipped: o.Size - endBytes}, err
	}
	if _, err := io.CopyN(io.Discard, content, skipped); err != nil {
		return excerpt{}, err
	}
	tail, err := io.ReadAll(io.LimitReader(content, endBytes))
	return excerpt{string(head), skipped, string(tail)}, err
}
