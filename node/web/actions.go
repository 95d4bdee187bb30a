package web

import (
	"net/http"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/core"
)

// Inputs says which a retry uses.
type Inputs string

// The choices.
const (
	InputsUnchanged Inputs = ""        // the job's, unless they were edited since
	InputsSame      Inputs = "same"    // the job's
	InputsRefreshed Inputs = "refresh" // the files as they are now
)

// InputsError says, for people, why a retry cannot use InputsUnchanged.
type InputsError string

func (e InputsError) Error() string { return string(e) }

// changed has the page's next questions see what an action did.
func (s *server) changed() {
	s.jobs.forget()
	s.why.forget()
	s.nodes.forget()
}

func (s *server) cancel(r *http.Request) (api.Progress, error) {
	defer s.changed()
	status, err := s.Node.Cancel(r.Context(), jobOf(r))
	return status.Progress, err
}

func (s *server) retry(r *http.Request) (api.Retried, error) {
	use := Inputs(r.URL.Query().Get("inputs"))
	if use != InputsUnchanged && use != InputsSame && use != InputsRefreshed {
		return api.Retried{}, api.Errorf(api.Invalid, "inputs must be %s or %s, not %q", InputsSame, InputsRefreshed, use)
	}
	defer s.changed()
	return s.Retry(r.Context(), jobOf(r), use)
}

func (s *server) pause(r *http.Request) (api.Welcome, error) {
	defer s.changed()
	return s.Node.Wish(r.Context(), config.Wish{Mode: core.ModePaused})
}

func (s *server) resume(r *http.Request) (api.Welcome, error) {
	defer s.changed()
	return s.Node.Wish(r.Context(), config.Wish{})
}
