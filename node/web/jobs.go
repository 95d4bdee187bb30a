package web

import (
	"net/http"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

type jobsView struct {
	Jobs       []jobView `json:"jobs"` // newest first
	Total      int       `json:"total"`
	Unfinished int       `json:"unfinished"`
}

type jobView struct {
	api.Progress
	ID        job.ID    `json:"id"`
	Name      string    `json:"name"`
	Command   string    `json:"command"`
	Submitted time.Time `json:"submitted"`
	Finished  time.Time `json:"finished,omitzero"`
	Held      bool      `json:"held"`
	Remote    bool      `json:"remote"`
}

func (s *server) jobList(r *http.Request) (jobsView, error) {
	recent, err := s.jobs.get("", func() (api.Recent, error) { return s.Node.Recent(r.Context()) })
	v := jobsView{Jobs: []jobView{}, Total: recent.Total, Unfinished: recent.Unfinished}
	for _, j := range recent.Jobs {
		v.Jobs = append(v.Jobs, jobView{
			Progress: j.Progress, ID: j.ID, Name: j.Name, Command: s.Words(j.Command),
			Submitted: j.Submitted, Finished: j.Finished, Held: j.Held, Remote: j.Remote,
		})
	}
	return v, err
}

func jobOf(r *http.Request) string { return r.URL.Query().Get(api.ParamJob) }

func (s *server) timeline(r *http.Request) (api.Timeline, error) {
	return s.Node.Timeline(r.Context(), jobOf(r))
}

func (s *server) explanation(r *http.Request) (string, error) {
	why, err := s.why.get(jobOf(r), func() (api.Why, error) { return s.Node.Why(r.Context(), jobOf(r)) })
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = s.Explain(&text, why)
	return text.String(), err
}
