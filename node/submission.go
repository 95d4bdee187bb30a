package node

import (
	"bytes"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
)

// submitJSON takes a job whose files come in the request itself.
func (n *node) submitJSON(r *http.Request) (api.Submitted, error) {
	var none api.Submitted
	body, err := readBody(r)
	if err = errors.Join(err, n.admits()); err != nil {
		return none, err
	}
	spec, files, contents, err := parseJob(body)
	if err != nil {
		return none, api.Errorf(api.Invalid, "%v", err)
	}
	if len(contents) > 0 {
		if err := n.storeInputs(accountOf(r.Context()), files, contents); err != nil {
			return none, err
		}
		spec.Inputs = files.Inputs(spec.Total())
	}
	return n.submitSpec(r, spec)
}

// parseJob refuses unknown fields, since a mistyped need would otherwise be dropped in silence.
// So are repeated fields, and text that is not UTF-8, which would run as some other command.
func parseJob(body []byte) (*job.Spec, *catalog.Catalog, map[job.Hash][]byte, error) {
	var j api.Job
	if err := json.Unmarshal(body, &j, json.RejectUnknownMembers(true)); err != nil {
		return nil, nil, nil, fmt.Errorf("cannot read the job: %.200s; %s describes its fields", err, api.RouteOpenAPI)
	}
	spec, err := j.Spec()
	if err != nil {
		return nil, nil, nil, err
	}
	files, contents, err := listInputs(j.Files, spec.Total())
	return spec, files, contents, err
}

func listInputs(inputs []api.Input, total int) (*catalog.Catalog, map[job.Hash][]byte, error) {
	entries, contents, seen := make([]catalog.Entry, len(inputs)), map[job.Hash][]byte{}, map[string]bool{}
	for k, in := range inputs {
		switch {
		case in.Text != "" && len(in.Bytes) > 0:
			return nil, nil, fmt.Errorf("the file %.80q has both text and base64: give one", in.Path)
		case seen[in.Path]:
			return nil, nil, fmt.Errorf("the file %.80q is given twice: a path has one content in a job, so give each its own", in.Path)
		}
		seen[in.Path] = true
		content := append(in.Bytes, in.Text...)
		e := catalog.Entry{Path: in.Path, Mode: 0o644, Size: int64(len(content)), Hash: sha256.Sum256(content)}
		if in.Executable {
			e.Mode = 0o755
		}
		slices.Sort(in.Tasks)
		for _, i := range in.Tasks {
			if i < 1 || int(i) > total {
				return nil, nil, fmt.Errorf("the file %.80q is for task %d, but the tasks are 1 to %d", in.Path, i, total)
			}
			e.Tasks.Insert(i)
		}
		entries[k], contents[e.Hash] = e, content
	}
	files, err := catalog.New(entries, total)
	return files, contents, err
}

// storeInputs leaves files as an offer and its upload would.
func (n *node) storeInputs(by job.Caller, files *catalog.Catalog, contents map[job.Hash][]byte) error {
	o, missing, err := n.openUpload(by, files)
	if err != nil {
		return err
	}
	in := o.hold.Intake()
	for _, c := range missing {
		if err = in.Put(c, bytes.NewReader(contents[c.Hash])); err != nil {
			break
		}
		n.uploads.received(o, c)
	}
	if err = errors.Join(err, in.Close()); err != nil {
		n.uploads.settle(o.key, false)
	}
	return refuseInputs(err)
}
