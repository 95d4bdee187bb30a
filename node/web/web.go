// Package web serves the dashboard: an embedded page, and the summaries of one node that it
// draws. It may import node/api, node/client, node/config, node/core, node/job and overlay.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/job"
)

//go:embed page
var embedded embed.FS

// Node is what the dashboard uses of a client.Client. It shows no more than the node lets that client see.
type Node interface {
	Nodes(context.Context) ([]api.Node, error)
	Welcome(context.Context) (api.Welcome, error)
	Wish(context.Context, config.Wish) (api.Welcome, error)
	Delays(context.Context) ([]api.Delay, error)
	Migrations(context.Context) ([]api.Migration, error)
	Recent(context.Context) (api.Recent, error)
	Why(context.Context, string) (api.Why, error)
	Timeline(context.Context, string) (api.Timeline, error)
	Spec(context.Context, string) (*job.Spec, error)
	Watch(context.Context, string, api.Watch, func(client.Update) error) error
	Output(context.Context, job.ID, *job.Output) (io.ReadCloser, error)
	Cancel(context.Context, string) (api.Status, error)
}

// Options has the node, and what the dashboard must word or do just as the command line does.
type Options struct {
	Node  Node
	Token string
	// Words joins a command, or a task's values.
	Words func([]string) string
	// Explain writes what `grove why` prints.
	Explain func(io.Writer, api.Why) error
	// Retry returns an InputsError if it needs to be told which Inputs to use.
	Retry func(ctx context.Context, ref string, use Inputs) (api.Retried, error)
}

type server struct {
	Options
	nodes     memo[[]api.Node]
	jobs      memo[api.Recent]
	why       memo[api.Why]
	templates memo[*job.Template]
}

// New returns the dashboard's handler, to be served on loopback.
func New(o Options) http.Handler {
	s := &server{Options: o}
	mux := http.NewServeMux()
	page, _ := fs.Sub(embedded, "page") // it fails only on a name that is not valid
	mux.Handle("GET /", assets(page))
	for route, h := range map[string]http.Handler{
		"GET /api/grid":     answer(s.grid),
		"GET /api/traffic":  answer(s.traffic),
		"GET /api/jobs":     answer(s.jobList),
		"GET /api/timeline": answer(s.timeline),
		"GET /api/why":      answer(s.explanation),
		"GET /api/task":     answer(s.task),
		"POST /api/cancel":  answer(s.cancel),
		"POST /api/retry":   answer(s.retry),
		"POST /api/pause":   answer(s.pause),
		"POST /api/resume":  answer(s.resume),
	} {
		mux.Handle(route, withToken(o.Token, h))
	}
	return guarded(mux)
}

// problem is the body of every answer that is not a success.
type problem struct {
	Message     string `json:"message"`
	WhichInputs bool   `json:"which_inputs,omitempty"`
}

func answer[T any](fn func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := fn(r)
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case err == nil:
			reply(w, http.StatusOK, value)
		case refused:
			reply(w, refusal.HTTPStatus(), problem{Message: refusal.Message})
		case errors.As(err, new(InputsError)):
			reply(w, http.StatusConflict, problem{Message: err.Error(), WhichInputs: true})
		case errors.Is(err, client.ErrNoNode), errors.Is(err, client.ErrDisconnected):
			reply(w, http.StatusServiceUnavailable, problem{Message: "The node is not running. Start it with `grove up`, and this page will carry on."})
		default:
			reply(w, http.StatusInternalServerError, problem{Message: err.Error()})
		}
	}
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the page has gone
}
