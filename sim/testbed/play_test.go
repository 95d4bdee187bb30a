package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/sim/scenario"
)

// paperBed has the nodes 0 to 3 in x/a, x/a, x/b and y/a, and no processes.
func paperBed() *Bed {
	b := &Bed{World: &scenario.World{Jobs: []scenario.Job{{Tasks: 5}}}}
	for i, place := range []string{"xa", "xa", "xb", "ya"} {
		name := strconv.Itoa(i)
		b.Nodes = append(b.Nodes, &Node{ID: overlay.ID(name), Name: name, Site: place[:1], Cluster: place[1:]})
	}
	return b
}

func TestATaskSleepsForItsWorkOverItsNodesSpeed(t *testing.T) {
	if errUnsupported != nil {
		t.Skip(errUnsupported)
	}
	s, err := scenario.Parse("s.toml", []byte("[[site]]\ncluster = [{ nodes = 3 }]\n[[stream]]\njobs = 1\ntasks = 2\nwork = \"3s\"\n"), "")
	if err != nil {
		t.Fatal(err)
	}
	w, err := s.Build(1)
	if err != nil {
		t.Fatal(err)
	}
	w.Nodes = []scenario.Node{{Name: "2000000", Speed: 2}, {Name: "* {1} '$x", Speed: 0.25}, {Name: "*", Speed: 60}}
	spec, err := specOf(w, 0)
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "sleep"), []byte("#!/bin/sh\nprintf %s \"$*\""), 0o700); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"1.500000", "12.000000", "0.050000"} {
		task := exec.Command(spec.Program, job.NewTemplate(spec).Argv(2)[1:]...)
		task.Env = append([]string{"PATH=" + bin, "GROVE_NODE=" + w.Nodes[i].Name}, spec.Env...)
		if got, err := task.CombinedOutput(); string(got) != want {
			t.Errorf("on node %q it sleeps %s, want %s: %v", w.Nodes[i].Name, got, want, err)
		}
	}
}

func TestRanksAndNeedsAreRefused(t *testing.T) {
	for _, j := range []scenario.Job{{Talk: &scenario.Talk{}}, {CPUs: 2}, {Memory: 1 << 30}} {
		if _, err := NewWorkload(&scenario.World{Jobs: []scenario.Job{j}}); err == nil || !strings.Contains(err.Error(), "use `grove sim`") {
			t.Errorf("%+v: got %v", j, err)
		}
	}
}

func TestReportOfFourResults(t *testing.T) {
	b := paperBed()
	sums := newTally(b)
	at := func(seconds int) time.Time { return time.Unix(int64(100+seconds), 0) }
	for i, outcome := range []job.Outcome{job.Succeeded, job.Succeeded, job.Exited, job.Succeeded} {
		exit := job.Exit{Outcome: outcome, Started: at(i).UnixMicro(), Elapsed: 2 * time.Second}
		sums.add(b.Nodes[0], at(0), at(i+3), &job.Result{Worker: b.Nodes[i].ID, Exit: exit})
	}
	want := Report{
		Nodes: 4, Tasks: 5, Failed: 1, Unfinished: 1, Makespan: 6, MeanWait: 1.5, MeanRun: 2, MeanResponse: 4.5, P99Response: 6,
		Migrations: Migrations{Cluster: 1, Site: 1, Grid: 1},
	}
	if got := sums.report(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestATreeIsWholeWithEveryNodeAndOneManagerForEachGroup(t *testing.T) {
	b := paperBed()
	for want, spoil := range map[string]func([]api.Node){
		"":                              func([]api.Node) {},
		"node 1 is not in the tree":     func(rows []api.Node) { rows[1].State = api.NodeDown },
		"the group /x/a has 2 managers": func(rows []api.Node) { rows[1].Manages = []string{"cluster"} },
		"the group /y has 0 managers":   func(rows []api.Node) { rows[3].Manages = []string{"cluster"} },
	} {
		var rows []api.Node
		for i, manages := range [][]string{{"cluster", "site", "grid"}, nil, {"cluster"}, {"cluster", "site"}} {
			n := b.Nodes[i]
			rows = append(rows, api.Node{ID: n.ID, Site: n.Site, Cluster: n.Cluster, State: api.NodeUp, Manages: manages})
		}
		spoil(rows)
		got := ""
		if err := b.checkTree(rows); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
