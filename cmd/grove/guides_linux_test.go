package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// readersFiles are what the guides take a reader to have.
var readersFiles = map[string]string{
	"one.txt": "pear\napple\n",
	"two.txt": "plum\nfig\n",
	"model":   "#!/bin/sh\necho model $1\n",
	"fit.sh":  "#!/bin/sh\necho fitted $1 | tee fit.out\n",
}

// A reader types a page's commands, each on the machine that its prompt names. All are on loopback.
type reader struct {
	*testing.T
	machines map[string]*machine
	grid     []*machine // those that have run grove up
	files    map[string]string
	local    *strings.Replacer // for the addresses and paths that a page makes up
	token    string
	printed  string
}

func newReader(t *testing.T, p page) *reader {
	// Under root a task is nobody, who cannot enter t.TempDir.
	data, err := os.MkdirTemp("", "data")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	free, err := net.Listen("tcp", "127.0.0.2:0") // where no other test will take the port
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(free.Addr().(*net.TCPAddr).Port)
	if err := cmp.Or(free.Close(), os.Chmod(data, 0o755), os.WriteFile(data+"/genome.fa", []byte(">1\nACGT\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
	return &reader{
		T: t, machines: map[string]*machine{}, files: map[string]string{"two.toml": p.fenced["toml"]},
		local: strings.NewReplacer("0.0.0.0/tcp/7420", "127.0.0.2/tcp/"+port, "hub.example.org:7420", "127.0.0.2:"+port, "/data", data),
	}
}

// at returns a machine, and its folder with the reader's files.
func (r *reader) at(host string) (*machine, string) {
	m, known := r.machines[host]
	if !known {
		m = &machine{user: anotherUser(r.T), name: host}
		m.env = append(m.env, "GROVE_NAME="+host, "GROVE_SLOTS=5")
		r.machines[host] = m
	}
	dir := filepath.Join(m.dir, "work")
	if !known {
		m.check(os.CopyFS(dir+"/configs", os.DirFS(checkout+"/configs")))
		for _, files := range []map[string]string{readersFiles, r.files} {
			for name, content := range files {
				m.check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
			}
		}
	}
	return m, dir
}

var offLoopback = regexp.MustCompile(`0\.0\.0\.0|example\.|--mdns|--port-map`)

// enter types a line, and fails unless it succeeds.
func (r *reader) enter(line string) {
	host, command := cutPrompt(line)
	command = strings.ReplaceAll(r.local.Replace(command), "TOKEN", r.token)
	if offLoopback.MatchString(command) {
		r.Fatalf("%s would leave loopback", line)
	}
	m, dir := r.at(cmp.Or(host, "a"))
	shell := m.other(dir, "sh")
	switch words := strings.Fields(command); strings.Join(words[:min(2, len(words))], " ") {
	case "go test", "CGO_ENABLED=0 go", "go run": // these build what is being tested; the demo has a test of its own
	case "grove up":
		m.adopt(shell.start("-c", "exec "+command))
		m.awaitUp()
		if !m.row(m.name).Confined && len(r.grid) == 0 {
			r.Skip("this system cannot confine other nodes' tasks")
		}
		r.grid = append(r.grid, m)
		r.grid[0].awaitTree(r.grid...)
	case "grove ui":
		r.printed += shell.start("-c", "exec "+command).read(len("http://127.0.0.1:")) + "\n"
	case "grove invite":
		r.token = strings.TrimSpace(shell.run("-c", command))
	default:
		r.printed += shell.run("-c", command)
	}
}

func TestTheGuidesRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		page   string
		before []string // what the page takes as done
		prints []string // patterns
		writes []string // on the machine a
	}{
		{page: "README.md", prints: []string{`^b$`, `^http://127`, `^hello c$`, `\trate 0.01, depth 8$`, `^1000001: 101 9901$`}, writes: []string{"one.txt.gz", "two.txt.gz"}},
		{page: "docs/lab.md", prints: []string{`disk=ssd`, `^model 20$`, `^2 /.*/genome.fa$`, `ann +sweep`}},
		{page: "docs/sites.md", prints: []string{`lima2`, `^model 20$`, `^oslo$`}},
		{page: "docs/volunteers.md", before: []string{"admin$ grove up", "admin$ grove invite --role volunteer"}, prints: []string{`^model c$`}},
		{page: "docs/experiments.md", prints: []string{`mean over grove's`, `^grove\+runtime=none`, `^ibl`}, writes: []string{"lab.html", "history.swf"}},
		{page: "docs/switching.md", prints: []string{`^fitted 8$`}, writes: []string{"two.sorted", "results/8/fit.out"}},
	} {
		t.Run(filepath.Base(c.page), func(t *testing.T) {
			t.Parallel()
			p := readPage(t, c.page)
			r := newReader(t, p)
			for _, line := range slices.Concat(c.before, p.shell) {
				r.enter(line)
			}
			for _, want := range c.prints {
				if !regexp.MustCompile("(?m)" + want).MatchString(r.printed) {
					t.Errorf("nothing printed matches %s:\n%s", want, r.printed)
				}
			}
			for _, name := range c.writes {
				_, dir := r.at("a")
				if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() == 0 {
					t.Errorf("%s is missing or empty: %v", name, err)
				}
			}
		})
	}
}
