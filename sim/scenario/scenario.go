// Package scenario reads a TOML description of a grid and its workload, and builds from
// it and a seed the World that the simulator and the testbed run. It may import
// sim/trace, node/job, node/config, overlay and balancer.
package scenario

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a scenario.
const (
	MaxFileBytes = 1 << 20
	MaxSites     = 1024
	MaxClusters  = 256 // in one site
	MaxNodes     = 1 << 18
	MaxStreams   = 256
	MaxJobs      = 1 << 21
	MaxTasks     = 1 << 24 // in all jobs together
	MaxFaults    = 1 << 20 // churn included

	maxAllClusters = 8192 // bounds the table of links between clusters
	version        = 1
)

// A Scenario is a checked file, with its traces read. It never changes, so any number
// of goroutines may build from it.
type Scenario struct {
	// Name is the file's own, without its extension, unless the file gives another.
	Name string

	source     source
	layout     layout
	links      linkPlan
	owners     ownerPlan
	volunteers volunteerPlan
	churn      churnPlan
	faults     []Fault
	workload   workload
}

type source struct {
	name, dir string
	data      []byte
}

// Load reads the scenario at path. Its traces' paths are relative to its folder.
func Load(path string) (*Scenario, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %w", err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %w", err)
	}
	return Parse(path, data, filepath.Dir(path))
}

// Parse reads a scenario whose traces' paths are relative to dir. An error reads
// "NAME line N: cause".
func Parse(name string, data []byte, dir string) (*Scenario, error) {
	return parse(source{name, dir, data}, MaxNodes)
}

// Shrink returns the scenario cut down to its first nodes, at the same load per node:
// generated streams lose jobs and origins in proportion, and then tasks.
func (s *Scenario) Shrink(nodes int) (*Scenario, error) {
	if nodes < 1 || nodes > s.layout.nodes {
		return nil, fmt.Errorf("cannot shrink %s to %d nodes: choose from 1 to %d", s.source.name, nodes, s.layout.nodes)
	}
	shrunk, err := parse(s.source, nodes)
	if err != nil {
		return nil, fmt.Errorf("cannot keep only the first %d of %d nodes: %w", nodes, s.layout.nodes, err)
	}
	return shrunk, nil
}

func parse(src source, keep int) (*Scenario, error) {
	if len(src.data) > MaxFileBytes {
		return nil, fmt.Errorf("%s is over %d MiB, too large for a scenario", src.name, MaxFileBytes>>20)
	}
	root := parseDocument(src)
	if root.whole("version", version, 1, 1<<30) > version {
		root.fail("version", "this Grove reads version %d: upgrade it", version)
	}
	root.allow("version", "name", "nodes", "site", "links", "owners", "volunteers", "churn", "fault", "workload", "stream")
	base := filepath.Base(src.name)
	s := &Scenario{Name: root.text("name", strings.TrimSuffix(base, filepath.Ext(base))), source: src}
	links := root.table("links")
	matrix := readMatrix(links.table("grid"))
	if s.layout = readLayout(root, matrix, keep); root.failed() {
		return nil, root.doc.err
	}
	s.links = readLinks(links, matrix, &s.layout)
	s.owners = readOwners(root.table("owners"), &s.layout)
	s.volunteers = readVolunteers(root.table("volunteers"), &s.layout)
	s.churn = readChurn(root.table("churn"), &s.layout)
	s.faults = readFaults(root.tables("fault"), &s.layout)
	s.workload = readWorkload(root, &s.layout)
	if root.failed() {
		return nil, root.doc.err
	}
	return s, nil
}

// Build draws a world. One seed always gives the same one. Each part draws from its own
// sequence, so that a change to the links, say, leaves the nodes and jobs as they were.
func (s *Scenario) Build(seed uint64) (*World, error) {
	root := dice(seed)
	w := &World{Name: s.Name, Nodes: s.layout.build(root.named("nodes"))}
	w.network = s.links.build(&s.layout, root.named("links"))
	s.owners.build(w, root.named("owners"))

	origins := s.workload.origins(&s.layout, root.named("origins"))
	churning, steady := s.churn.choose(len(w.Nodes), origins, s.faults, root.named("churning"))
	steady = s.volunteers.build(w, origins, steady, root.named("volunteers"))
	if err := s.workload.build(w, origins, steady, root.named("jobs")); err != nil {
		return nil, err
	}
	churn, err := s.churn.build(churning, w.arrivals.end, root.named("churn"))
	if err != nil {
		return nil, err
	}
	w.Faults = mergeFaults(s.faults, churn)
	return w, nil
}
