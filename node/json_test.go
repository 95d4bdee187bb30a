package node

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
	"github.com/grovegrid/grove/overlay"
)

const mixedJob = `{
	"name": "mixed", "command": ["./task.sh", "{kind}"], "env": {"WORD": "héllo"},
	"values": [{"table": {"columns": ["kind"], "rows": [["text"], ["bytes"], ["large"], ["fails"]]}}],
	"files": [
		{"path": "task.sh", "executable": true, "text": "#!/bin/sh\ncase $1 in\ntext) echo $WORD; mkdir out; cp in/own out/copy; ln -s copy out/link;;\nbytes) ls; printf '\\377' >&2;;\nlarge) head -c 20000 /dev/zero;;\n*) exit 3\nesac"},
		{"path": "in/own", "base64": "AP8=", "tasks": [1]}
	]}`

func resultsIn(t *testing.T, answer string) (results []api.Result, last api.Results) {
	for line := range strings.Lines(answer) {
		last = decoded[api.Results](t, line)
		results = append(results, last.Results...)
	}
	equal(t, "the last line", last.Last, true)
	return results, last
}

func TestRealNodesAnswerEveryRouteAsDescribed(t *testing.T) {
	t.Parallel()
	d := describedAPI(t)
	admin := up(t, newHome(t), settings("admin", 0))
	s := settings("origin", 2)
	s.Join = decoded[api.Invitation](t, d.ok(admin, api.RouteInvite, "", `{"role": 2, "uses": 1, "expires_ns": 3600000000000, "user": "ann"}`)).Token
	origin := up(t, newHome(t), s)
	admin.sees(2)

	about := "job=" + string(decoded[api.Submitted](t, d.ok(origin, api.RouteSubmitJSON, "attached=true", mixedJob)).ID)
	for _, p := range []*peer{origin, admin} { // which passes each request on
		results, last := resultsIn(t, d.ok(p, api.RouteResults, about+"&follow=true", ""))
		equal(t, "results", len(results), 4)
		equal(t, "the job", last.Progress.State, api.StateFailed)
		equal(t, "values", results[0].Values, []string{"text"})
		equal(t, "text", results[0].Stdout, api.Output{Size: 7, Text: new("héllo\n")})
		equal(t, "another task's files", *results[1].Stdout.Text, "task.sh\n")
		equal(t, "bytes", results[1].Stderr, api.Output{Size: 1, Bytes: []byte{0xff}})
		equal(t, "a large output", results[2].Stdout, api.Output{Size: 20000})
		equal(t, "a failure", results[3].Exit, new(3))
		equal(t, "all of a large output", d.ok(p, api.RouteOutput, about+"&task=3", ""), string(make([]byte, 20000)))
		equal(t, "stderr", d.ok(p, api.RouteOutput, about+"&task=2&stream=stderr", ""), "\xff")
		equal(t, "files", decoded[[]api.File](t, d.ok(p, api.RouteFiles, about+"&task=1", "")), []api.File{
			{Path: "out/copy", Kind: api.PlainFile, Size: 2}, {Path: "out/link", Kind: api.Symlink, Target: "copy"},
		})
		equal(t, "no files", d.ok(p, api.RouteFiles, about+"&task=2", ""), "[]\n")
		equal(t, "a file", d.ok(p, api.RouteFile, about+"&task=1&path=out/copy", ""), "\x00\xff")
		results, _ = resultsIn(t, d.ok(p, api.RouteResults, about+"&after=1&through=2", ""))
		equal(t, "a part", []int{len(results), int(results[0].Index)}, []int{1, 2})

		d.ok(p, api.RouteBlob, fmt.Sprintf("%s&hash=%x", about, sha256.Sum256(make([]byte, 20000))), "")
		d.ok(p, api.RouteWatch, about, `{"order": "index"}`)
		d.refuses(p, api.RouteFile, about+"&task=1&path=out/link", "", api.Invalid, "no file")
		d.refuses(p, api.RouteOutput, about+"&task=5", "", api.Invalid, "from 1 to 4")
		d.refuses(p, api.RouteResults, about+"&follow=yes", "", api.Invalid, "true or false")
		d.refuses(p, api.RouteStatus, "job=absent", "", api.NotFound, "absent")
	}
	from := decoded[api.Retried](t, d.ok(origin, api.RouteRetry, about, "")).From
	again, _ := resultsIn(t, d.ok(origin, api.RouteResults, fmt.Sprintf("%s&follow=true&order=arrival&arrival=%d&copy=%s", about, from.Arrival, from.Copy), ""))
	equal(t, "what a retry gave", []int{len(again), int(again[0].Index)}, []int{1, 4})

	files, err := catalog.New([]catalog.Entry{{Path: "a", Mode: 0o644, Size: 1, Hash: sha256.Sum256([]byte("x"))}}, 1)
	check(t, err)
	place := d.ok(origin, api.RouteOffer, "", string(files.Encode()))
	d.ok(origin, api.RouteUpload, fmt.Sprintf("hash=%x", files.Hash()), place+"x")
	spec := shell(1, "true")
	spec.Inputs, spec.Needs.Require = files.Inputs(1), []string{"no=node"}
	body, err := wire.MarshalSpec(spec)
	check(t, err)
	stuck := "job=" + string(decoded[api.Submitted](t, d.ok(origin, api.RouteSubmit, "", string(body))).ID)
	d.refuses(origin, api.RouteOutput, stuck+"&task=1", "", api.Invalid, "no result")
	d.ok(origin, api.RouteWhy, stuck, "")
	d.ok(origin, api.RouteRemove, stuck+"&force=True", "")
	d.ok(origin, api.RouteCancel, about, "")
	d.ok(origin, api.RouteCollected, about, "")
	d.ok(origin, api.RouteWish, "", `{"mode": 1}`)
	d.refuses(origin, api.RouteInvite, "", `{"role": 2}`, api.Refused, "admin")

	for _, route := range d.routes() { // whatever is only read
		parameters := d.parameters(route)
		switch {
		case !strings.HasPrefix(string(route), "GET ") || parameters[api.ParamTask] || parameters[api.ParamHash]:
		case parameters[api.ParamJob]:
			d.ok(origin, route, about, "")
		default:
			d.ok(origin, route, "", "")
			d.ok(admin, route, "", "")
		}
	}
	d.ok(origin, api.RouteLeave, "force=true", "")
	d.ok(admin, api.RouteOrder, "", fmt.Sprintf(`{"node": %q, "role": 0}`, origin.info.ID))
	d.ok(admin, api.RouteDown, "", "")
	for _, route := range d.routes() {
		if !d.answered[route] {
			t.Errorf("%s was never answered", route)
		}
	}
}

func TestOnlyAJobsUserReadsItInJSON(t *testing.T) {
	t.Parallel()
	d := describedAPI(t)
	admin := up(t, newHome(t), settings("admin", 1))
	other := up(t, newHome(t), admin.invited(api.Terms{Role: overlay.RoleMember}, settings("other", 0)))
	admin.sees(2)
	id := admin.script(1, "echo secret > file")
	_, err := admin.Wait(admin.ctx, id)
	check(t, err)
	for _, route := range []api.Route{api.RouteResults, api.RouteOutput, api.RouteFiles, api.RouteFile} {
		d.refuses(other, route, "task=1&path=file&job="+id, "", api.NotFound, "no job")
	}
}

var badJobs = map[string]string{
	``:                                       "cannot read the job",
	`{}`:                                     "command",
	`{"command": "true"}`:                    "cannot read the job",
	`{"command": ["true"], "cpu": 2}`:        `"cpu"`,
	`{"command": ["true"], "cpus": -1}`:      "cannot read the job",
	`{"command": ["true"]} {}`:               "after top-level value",
	"{\"command\": [\"\xff\"]}":              "UTF-8",
	`{"command": ["a"], "command": ["b"]}`:   "duplicate",
	`{"command": ["./absent"]}`:              "among the job's files",
	`{"command": ["a", "b"], "shell": true}`: "one string",

	`{"command": ["true"], "time_limit_s": 1e300}`:                                    "out of range",
	`{"command": ["true"], "env": {"A=B": ""}}`:                                       "name of a variable",
	`{"command": ["true"], "values": [{"list": []}]}`:                                 "exactly one",
	`{"command": ["true"], "values": [{"range": {"first": 2, "last": 1}}]}`:           "ends before it starts",
	`{"command": ["true"], "values": [{"table": {"columns": ["a"], "rows": [[]]}}]}`:  "0 cells",
	`{"command": ["true"], "files": [{"path": "../a"}]}`:                              "../a",
	`{"command": ["true"], "files": [{"path": "a"}, {"path": "a"}]}`:                  "twice",
	`{"command": ["true"], "files": [{"path": "a", "tasks": [2]}]}`:                   "tasks are 1 to 1",
	`{"command": ["true"], "files": [{"path": "a", "text": "x", "base64": "eA=="}]}`:  "both",
	`{"command": ["true"], "files": [{"path": "a", "text": "x"}], "after": ["none"]}`: "none",
}

func TestBadJobsInJSONAreRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	d, p := describedAPI(t), up(t, newHome(t), settings("only", 0))
	for body, words := range badJobs {
		_, answer := d.exchange(p, api.RouteSubmitJSON, "", []byte(body))
		if e := decoded[api.Error](t, string(answer)); e.ExitCode() != 2 || !strings.Contains(e.Message, words) {
			t.Errorf("%s: got %s, want %q", body, answer, words)
		}
	}
	equal(t, "the jobs", d.ok(p, api.RouteJobs, "", ""), "[]\n")
	equal(t, "the recent jobs", d.ok(p, api.RouteRecent, "", ""), `{"jobs":[],"total":0,"unfinished":0}`+"\n")
}

func FuzzAJobInJSON(f *testing.F) {
	f.Add([]byte(mixedJob))
	for body := range badJobs {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if spec, _, _, err := parseJob(body); err == nil {
			check(t, spec.Validate())
			equal(t, "a command", len(job.NewTemplate(spec).Argv(job.Index(spec.Total()))) > 0, true)
		}
	})
}
