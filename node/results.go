package node

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/ledger"
	"github.com/grovegrid/grove/node/pack"
	"github.com/grovegrid/grove/overlay"
)

// results is a watch in JSON, with a line in place of each frame.
func (n *node) results(w http.ResponseWriter, r *http.Request) error {
	s, err := n.find(r)
	if err != nil {
		return err
	}
	watch, err := watchParams(r.URL.Query())
	if err = cmp.Or(err, checkWatch(watch, s)); err != nil {
		return err
	}
	m, err := n.ledger.Manifest(s.ID)
	if err != nil {
		return err
	}
	template, lines := job.NewTemplate(&m.Spec), json.NewEncoder(flushing{w})
	err = n.followResults(r.Context(), s, watch, ledger.Whole, func(f api.Frame, page ledger.Page) error {
		results := page.Results
		line := api.Results{Job: f.Job, Progress: f.Progress, Cursor: f.Cursor, Last: f.Last, Results: make([]api.Result, len(results))}
		for k := range results {
			r := &results[k]
			line.Results[k] = api.Result{
				Task: api.TaskOf(r), Values: append([]string{}, template.Values(r.Index)...),
				Stdout: inline(&r.Stdout), Stderr: inline(&r.Stderr), HasFiles: r.Files.Size > 0,
			}
		}
		return lines.Encode(line)
	})
	if err != nil {
		_ = lines.Encode(api.Results{Job: s.ID, Results: []api.Result{}, Error: n.refusal(err)})
	}
	return nil
}

func inline(o *job.Output) api.Output {
	switch {
	case o.Hash != nil:
		return api.Output{Size: o.Size}
	case utf8.Valid(o.Inline):
		return api.Output{Size: o.Size, Text: new(string(o.Inline))}
	}
	return api.Output{Size: o.Size, Bytes: o.Inline}
}

func watchParams(query url.Values) (api.Watch, error) {
	after, afterErr := numberParam(query, api.ParamAfter, 32)
	through, throughErr := numberParam(query, api.ParamThrough, 32)
	arrival, arrivalErr := numberParam(query, api.ParamArrival, 64)
	follow := query.Get(api.ParamFollow) == "true"
	return api.Watch{
		Order: cmp.Or(api.Order(query.Get(api.ParamOrder)), api.ByIndex), Follow: follow, Through: job.Index(through),
		From: api.Cursor{Arrival: arrival, Copy: overlay.ID(query.Get(api.ParamCopy)), Index: job.Index(after)},
	}, cmp.Or(afterErr, throughErr, arrivalErr)
}

// numberParam returns 0 for a parameter that is absent.
func numberParam(query url.Values, name string, bits int) (uint64, error) {
	number, err := strconv.ParseUint(cmp.Or(query.Get(name), "0"), 10, bits)
	if err != nil {
		return 0, api.Errorf(api.Invalid, "%s is %.40q: use a whole number below 2^%d", name, query.Get(name), bits)
	}
	return number, nil
}

// openPart opens one of the outputs of the task that a request names.
func (n *node) openPart(r *http.Request, pick func(*job.Result) *job.Output) (io.ReadSeekCloser, error) {
	s, err := n.find(r)
	if err != nil {
		return nil, err
	}
	task, err := numberParam(r.URL.Query(), api.ParamTask, 32)
	if err != nil || task < 1 || task > uint64(s.Total) {
		return nil, api.Errorf(api.Invalid, "give the %s as a number from 1 to %d", api.ParamTask, s.Total)
	}
	page, err := n.ledger.Read(s.ID, ledger.Query{ByIndex: true, After: job.Index(task - 1), Through: job.Index(task)})
	if err != nil {
		return nil, err
	}
	if len(page.Results) == 0 {
		return nil, api.Errorf(api.Invalid, "task %d of job %s has no result: wait for it, or retry the job if it was cancelled", task, s.ID)
	}
	o := pick(&page.Results[0])
	if o.Hash == nil {
		return inlineOutput{bytes.NewReader(o.Inline)}, nil
	}
	return n.openBlob(s, *o.Hash)
}

type inlineOutput struct{ *bytes.Reader }

func (inlineOutput) Close() error { return nil }

func (n *node) output(w http.ResponseWriter, r *http.Request) error {
	stream := cmp.Or(api.Stream(r.URL.Query().Get(api.ParamStream)), api.Stdout)
	if stream != api.Stdout && stream != api.Stderr {
		return api.Errorf(api.Invalid, "unknown stream %.40q: use %s or %s", stream, api.Stdout, api.Stderr)
	}
	content, err := n.openPart(r, func(result *job.Result) *job.Output {
		if stream == api.Stderr {
			return &result.Stderr
		}
		return &result.Stdout
	})
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	http.ServeContent(w, r, "", time.Time{}, content)
	return nil
}

// walkFiles visits what the task that a request names created.
func (n *node) walkFiles(r *http.Request, visit func(pack.Entry, io.Reader) error) error {
	content, err := n.openPart(r, func(result *job.Result) *job.Output { return &result.Files })
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	return pack.Walk(content, visit)
}

func (n *node) createdFiles(r *http.Request) ([]api.File, error) {
	files := []api.File{}
	err := n.walkFiles(r, func(e pack.Entry, _ io.Reader) error {
		file := api.File{Path: e.Path, Kind: api.PlainFile, Size: e.Size, Executable: e.Mode.IsRegular() && e.Mode&0o111 != 0, Target: e.Link}
		switch e.Mode.Type() {
		case fs.ModeDir:
			file.Kind = api.Folder
		case fs.ModeSymlink:
			file.Kind = api.Symlink
		}
		files = append(files, file)
		return nil
	})
	return files, err
}

func (n *node) createdFile(w http.ResponseWriter, r *http.Request) error {
	path := r.URL.Query().Get(api.ParamPath)
	err := n.walkFiles(r, func(e pack.Entry, content io.Reader) error {
		if e.Path != path || !e.Mode.IsRegular() {
			return nil
		}
		w.Header().Set("Content-Length", strconv.FormatInt(e.Size, 10))
		if _, err := io.Copy(w, content); err != nil {
			panic(http.ErrAbortHandler)
		}
		return fs.SkipAll
	})
	if errors.Is(err, fs.SkipAll) {
		return nil
	}
	return cmp.Or[error](err, api.Errorf(api.Invalid, "the task created no file %.200q: GET /job/files lists those that it did", path))
}
