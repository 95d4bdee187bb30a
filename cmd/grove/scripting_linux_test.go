package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			t.Skip(err)
		}
	}
}

// other returns the same user, typing the arguments of another program than grove.
func (u *user) other(dir, program string) *user {
	via := []string{"sh", "-c", `cd "$0" && shift && exec ` + program + ` "$@"`, dir}
	return &user{T: u.T, dir: u.dir, env: u.env, via: via}
}

func TestTheAPIExamplesRunAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/api.md")
	m := neighbour(t, "desk", 2)
	m.check(err)
	m.up()
	for _, c := range []struct {
		language string
		programs []string
		want     string
	}{
		{"sh", []string{"sh", "curl", "jq"}, `^\{"id":"\w+"\}\nhello a\nhello b\nsucceeded\n$`},
		{"python", []string{"python3"}, `^succeeded squaring 1 1\nsucceeded squaring 2 4\nsucceeded squaring 3 9\n$`},
	} {
		t.Run(c.language, func(t *testing.T) {
			needPrograms(t, c.programs...)
			_, code, _ := strings.Cut(string(page), "```"+c.language+"\n")
			code, _, _ = strings.Cut(code, "```")
			u := m.other(m.dir, c.programs[0])
			u.T = t
			if got := u.run("-c", code); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("it printed %q", got)
			}
		})
	}
}

const snakefile = `
rule total:
    input: "counts/a.txt"
    output: "total.txt"
    threads: 2
    resources: mem_mb=900, runtime=5, grove="--require name=right"
    shell: "cat {input} > {output}; echo $GROVE_NODE $GROVE_CPUS >> {output}"

rule count:
    output: "counts/{name}.txt"
    shell: "echo {wildcards.name} > $TMPDIR/draft; cp $TMPDIR/draft {output}"

rule fails:
    output: "never"
    shell: "echo out of cheese >&2; false"

rule lasts:
    output: "late"
    shell: "sleep NAP"
`

func TestSnakemakeSubmitsFollowsAndCancels(t *testing.T) {
	t.Parallel()
	needPrograms(t, "snakemake")
	desk, left, right := neighbour(t, "desk", 0), neighbour(t, "left", 2), neighbour(t, "right", 3)
	profile, err := filepath.Abs("../../configs/snakemake")
	desk.check(err)
	// Under root a task is nobody, who must reach the folder and change what Snakemake makes in it.
	dir, err := os.MkdirTemp("", "work flow")
	desk.check(err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	desk.check(os.Chmod(dir, 0o777))
	nap := newNap()
	desk.check(os.WriteFile(filepath.Join(dir, "Snakefile"), []byte(strings.Replace(snakefile, "NAP", string(nap), 1)), 0o644))
	left.env, right.env = append(left.env, "GROVE_SHARE_RW="+dir), append(right.env, "GROVE_SHARE_RW="+dir)
	formGrid(desk, left, right)
	desk.env = append(desk.env, "HOME="+desk.dir, "CI=true") // with which Snakemake looks at its jobs every second, not every ten
	snakemake := desk.other(dir, `sh -c 'umask 0; exec snakemake "$@"' sh`)

	run := snakemake.start("--profile", profile, "--keep-going", "total", "fails", "lasts")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(run.stderr())
		}
	})
	run.awaitNote("2 of 4 steps")
	run.awaitNote("Error executing rule fails")
	desk.awaitSleepers(nap, 1)
	desk.check(run.Process.Signal(syscall.SIGINT))
	_ = run.Wait() // its exit code depends on what it was doing
	desk.awaitSleepers(nap, 0)

	if total, err := os.ReadFile(filepath.Join(dir, "total.txt")); string(total) != "a\nright 2\n" {
		t.Errorf("the result is %q: %v", total, err)
	}
	var jobs []api.Status
	desk.check(json.Unmarshal([]byte(desk.run("jobs", "--json")), &jobs))
	var ends []string
	for _, j := range jobs {
		if ends = append(ends, fmt.Sprint(j.Name, " ", j.State)); j.State == api.StateSucceeded && !j.Collected {
			t.Errorf("%s will never expire", j.Name)
		}
		log, _ := os.ReadFile(filepath.Join(dir, ".snakemake", "grove", string(j.ID)+".log"))
		if j.State == api.StateFailed && !strings.Contains(string(log), "\nout of cheese\n") {
			t.Errorf("the log of %s is %q", j.Name, log)
		}
	}
	slices.Sort(ends)
	want := []string{"snakemake-count succeeded", "snakemake-fails failed", "snakemake-lasts cancelled", "snakemake-total succeeded"}
	if !slices.Equal(ends, want) {
		t.Errorf("the jobs are %q", ends)
	}

	script := filepath.Join(desk.dir, "job.sh")
	outside := desk.other(desk.dir, "python3").start(filepath.Join(profile, "grove-submit"), script)
	if outside.finish(1); !strings.Contains(outside.stderr(), "--share-rw") {
		t.Errorf("outside a share: %s", outside.stderr())
	}
}
