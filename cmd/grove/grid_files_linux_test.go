package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// deskAndWorkers starts a node that only submits, and others that cannot see its folder.
func deskAndWorkers(t *testing.T, workers ...*machine) *machine {
	desk := neighbour(t, "desk", 0)
	// Programs come from system folders, which every node's tasks can read.
	grove, err := exec.LookPath("grove")
	desk.check(err)
	desk.env = append(desk.env, "PATH=/usr/bin:/bin:"+filepath.Dir(grove))
	formGrid(append([]*machine{desk}, workers...)...)
	return desk
}

func (u *user) write(name, content string) {
	u.Helper()
	file := filepath.Join(u.dir, name)
	u.check(os.MkdirAll(filepath.Dir(file), 0o755))
	u.check(os.WriteFile(file, []byte(content), 0o755))
}

func (u *user) read(name string) string {
	u.Helper()
	content, err := os.ReadFile(filepath.Join(u.dir, name))
	u.check(err)
	return string(content)
}

// locally runs a shell line in the user's folder, without Grove.
func (u *user) locally(line string) string {
	u.Helper()
	cmd := exec.Command("/bin/sh", "-ec", line)
	cmd.Dir, cmd.Env, cmd.Stderr = u.dir, u.env, u.Output()
	out, err := cmd.Output()
	u.check(err)
	return string(out)
}

func (m *machine) ranOnlyOn(name string) {
	m.Helper()
	if nodes := m.status().Nodes; len(nodes) != 1 || nodes[0].Node != name {
		m.Errorf("the job ran on %+v, want only %s", nodes, name)
	}
}

func needPython(t *testing.T) {
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		t.Skip(err)
	}
}

func TestFilesTravelAndComeBack(t *testing.T) {
	t.Parallel()
	desk := deskAndWorkers(t, neighbour(t, "near", 2), newMachine(t, "far", "annex", "rack", 2))
	story := func(name string, tell func(u *user)) {
		t.Run(name, func(t *testing.T) { tell(&user{T: t, dir: t.TempDir(), env: desk.env}) })
	}

	story("compress many files", func(u *user) {
		names := []string{"-dash.txt", "a b'c.txt", "new\nline.txt", "\xff*.txt"}
		for len(names) < 200 {
			names = append(names, fmt.Sprintf("part-%d/%d.txt", len(names)%7, len(names)))
		}
		for k, name := range names {
			u.write(name, strings.Repeat(name, k))
		}
		u.run(slices.Concat(strings.Fields("run -o {}.gz -- gzip -kn -- {} :::"), names)...)
		var got bytes.Buffer
		for _, name := range names {
			got.WriteString(u.read(name + ".gz"))
		}
		gzip := exec.Command("gzip", append([]string{"-cn", "--"}, names...)...)
		gzip.Dir = u.dir
		want, err := gzip.Output()
		if u.check(err); !bytes.Equal(got.Bytes(), want) {
			u.Error("the files differ from a local run's")
		}
	})

	story("sweep a script over a table", func(u *user) {
		needPython(u.T)
		u.write("model.py", "def fit(rate, name):\n    return repr((float(rate) ** 0.5, name))\n")
		u.write("train.py", "import sys, model\nopen(f'model-{sys.argv[2]}.bin', 'w').write(model.fit(*sys.argv[1:]))\n")
		u.write("runs.csv", "\ufefflr,name\r\n0.1,small\r\n0.25,\"big, slow\"\r\n")
		c := u.start("run", "--table", "runs.csv", "-o", "model-*.bin", "--", "python3", "train.py", "{lr}", "{name}")
		if c.finish(0); strings.Contains(c.stderr(), "no -o") {
			u.Errorf("Python's cache was taken for a result:\n%s", c.stderr())
		}
		got := u.read("model-small.bin") + u.read("model-big, slow.bin")
		if want := u.locally("rm model-*; python3 train.py 0.1 small; python3 train.py 0.25 'big, slow'; cat model-s* model-b*"); got != want {
			u.Errorf("got %q, want %q", got, want)
		}
	})

	story("a chain of three steps", func(u *user) {
		u.locally("seq 20000 | rev >raw.txt; echo stale >part.aa")
		u.run("submit", "--name", "split", "--", "split", "-n", "l/3", "raw.txt", "part.")
		u.run("submit", "--name", "sort", "--after", "split", "--", "sort", "-o", "{}.sorted", "{}", ":::", "part.aa", "part.ab", "part.ac")
		u.run("run", "--after", "sort", "-o", "all.txt", "--shell", "--", "sort -m part.*.sorted >all.txt")
		if u.read("all.txt") != u.locally("sort raw.txt") {
			u.Error("the result differs from a local run's")
		}
	})

	// Failure 26.
	story("a task edits or deletes its input", func(u *user) {
		u.write("shared.txt", "original\n")
		u.write("large.bin", strings.Repeat("x", 2<<20))
		for range 2 { // the second job is served from the caches
			out := u.run("run", "--array", "1-12", "--shell", "--", "cat shared.txt; tr -d x <large.bin; echo spoilt >>large.bin; echo spoilt >shared.txt; rm shared.txt")
			if out != strings.Repeat("original\n", 12) {
				u.Errorf("the tasks read %q", out)
			}
		}
		if u.read("shared.txt") != "original\n" || len(u.read("large.bin")) != 2<<20 {
			u.Error("an original was changed")
		}
	})

	story("a native program travels", func(u *user) {
		u.locally("cp /bin/echo echo")
		if plan := u.run("run", "--dry-run", "./echo"); !strings.Contains(plan, "os=linux, arch="+runtime.GOARCH) {
			u.Errorf("its platform is not required:\n%s", plan)
		}
		if out := u.run("run", "./echo", "hello"); out != "hello\n" {
			u.Errorf("got %q", out)
		}
		u.start("run", "--require", "os=darwin", "./echo").finish(2)
	})
}

func TestSharedPathsDecideWhereAJobRuns(t *testing.T) {
	t.Parallel()
	plain, sharing := neighbour(t, "plain", 2), neighbour(t, "sharing", 1)
	sharing.write("store/data.txt", "shared\n")
	store := filepath.Join(sharing.dir, "store")
	sharing.env = append(sharing.env, "GROVE_SHARE="+store)
	desk := deskAndWorkers(t, plain, sharing)

	if out := desk.run("run", "--array", "1-8", "cat", store+"/data.txt"); out != strings.Repeat("shared\n", 8) {
		t.Errorf("got %q", out)
	}
	desk.ranOnlyOn("sharing")

	desk.write("private.txt", "private\n")
	c := desk.start("run", "cat", filepath.Join(desk.dir, "private.txt"))
	if out := c.finish(1); out != "" || !strings.Contains(c.stderr(), "does not travel") {
		t.Errorf("an absolute path gave %q and %q", out, c.stderr())
	}

	needPython(t)
	desk.locally("python3 -m venv --without-pip " + store + "/env; python3 -m venv --without-pip mine")
	desk.write("where.py", "#!/usr/bin/env python3\nimport sys\nprint(sys.prefix)\n")
	desk.write("wrapper.sh", "exec python3 -c 'import sys; print(sys.prefix)'\n")
	desk.env = append(desk.env, "PATH="+store+"/env/bin:/usr/bin:/bin")
	for _, command := range [][]string{{"python3", "where.py"}, {"./where.py"}, {"--shell", "true; python3 where.py"}, {"sh", "wrapper.sh"}} {
		c := desk.start(append([]string{"run", "--array", "1-4"}, command...)...)
		if out := c.finish(0); out != strings.Repeat(store+"/env\n", 4) || !strings.Contains(c.stderr(), "--share "+store+"/env") {
			t.Errorf("%q gave %q and %q", command, out, c.stderr())
		}
	}
	c = desk.start("submit", "mine/bin/python", "where.py")
	if c.finish(0); !strings.Contains(c.stderr(), "warning") || !strings.Contains(c.stderr(), "--share "+desk.dir+"/mine") {
		t.Errorf("an environment that no node shares gave %q", c.stderr())
	}
}

func TestAnOutputOutlastsARestartOfTheNode(t *testing.T) {
	u, nap := newUser(t), newNap()
	u.write("seed", "x")
	c := u.start("run", "-o", "*.out", "--shell", "cat seed >{}.out; seq 100000 >>{}.out; if [ {} = b ]; then sleep "+string(nap)+"; fi; true", ":::", "a", "b")
	u.await("the first file", func() bool {
		_, err := os.Stat(filepath.Join(u.dir, "a.out"))
		return err == nil
	})
	u.awaitSleepers(nap, 1)
	first := nap.sleepers()
	u.locally("rm seed")
	u.killNode()
	u.await("the second attempt", func() bool { return len(nap.sleepers()) == 1 && !slices.Equal(nap.sleepers(), first) })
	u.wake(nap)
	c.finish(0)
	if want := "x" + u.locally("seq 100000"); u.read("a.out") != want || u.read("b.out") != want {
		t.Errorf("the files are not whole:\n%s", c.stderr())
	}
}
