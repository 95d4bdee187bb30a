package web

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

const maxJobs = 100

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

// jobList lists the newest jobs. If those are too many, the unfinished have the first claim.
func (s *server) jobList(r *http.Request) (jobsView, error) {
	all, err := s.jobs.get("", func() ([]api.Status, error) { return s.Node.Jobs(r.Context()) })
	v := jobsView{Jobs: []jobView{}, Total: len(all)}
	for k := range all {
		if !all[k].State.Ended() {
			v.Unfinished++
		}
	}
	room := maxJobs - v.Unfinished
	for _, j := range slices.Backward(all) {
		if len(v.Jobs) == maxJobs {
			break
		}
		if j.State.Ended() {
			if room--; room < 0 {
				continue
			}
		}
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
