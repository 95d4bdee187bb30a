//go:build linux

package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

func makeFolder(t testing.TB, path string) string {
	must(t, os.MkdirAll(path, 0o777))
	must(t, os.Chmod(path, 0o777))
	return path
}

func TestShares(t *testing.T) {
	for _, c := range confinements {
		t.Run(c.name, func(t *testing.T) {
			dir := openDir(t)
			writeFile(t, makeFolder(t, dir+"/real/data")+"/f", "shared", 0o666)
			writeFile(t, dir+"/real/beside", "private", 0o666)
			must(t, os.Symlink("real", dir+"/alias"))
			must(t, os.Symlink("../beside", dir+"/real/data/out"))
			kept := writeFile(t, makeFolder(t, dir+"/real/data/results")+"/kept", "x", 0o666)
			n := newNode(t, c, func(cfg *Config) {
				cfg.Shares, cfg.SharesRW = []string{dir + "/alias/data"}, []string{dir + "/alias/data/results"}
			})
			for _, origin := range []overlay.ID{guest, own} {
				script := func(text string) string { return `set -e; cd "$1/alias/data"; ` + text }
				if got := n.succeed(n.script(origin, script(`cat f; cd results; mkdir d; echo x > d/new; chmod 700 d/new; mv d/new "$2"; rmdir d`), dir, string(origin))); got != "shared" {
					t.Errorf("read %q", got)
				}
				if _, err := os.Stat(dir + "/real/data/results/" + string(origin)); err != nil {
					t.Error(err)
				}
				for _, text := range []string{`echo x > f`, `echo x > new`, `chmod 600 f`, `echo x > "$1/new"`, `mv "$1/real" "$1/moved"`, `mv "$1" "$1.moved"`} {
					n.fail(n.script(origin, script(text), dir))
				}
				n.run(n.script(origin, `cd "$1/real/data/results"; cp /bin/true setid; chmod 6755 setid`, dir))
				if info, err := os.Stat(dir + "/real/data/results/setid"); err != nil || info.Mode()&(os.ModeSetuid|os.ModeSetgid) != 0 {
					t.Errorf("a task left a program of mode %v: %v", info, err)
				}
			}
			n.fail(n.script(guest, `cat "$1/real/beside" || cat "$1/real/data/out"`, dir))
			if _, err := os.Stat(kept); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAShareAroundTheHomeDoesNotShowIt(t *testing.T) {
	for _, c := range confinements {
		for _, writable := range []bool{false, true} {
			t.Run(c.name, func(t *testing.T) {
				dir := openDir(t)
				home := makeFolder(t, makeFolder(t, dir+"/state")+"/home")
				key, file := writeFile(t, home+"/key", "secret", 0o666), writeFile(t, dir+"/f", "x", 0o666)
				n := newNode(t, c, func(cfg *Config) {
					if cfg.Home, cfg.Shares = home, []string{dir}; writable {
						cfg.SharesRW = cfg.Shares
					}
				})
				n.succeed(n.command(guest, "/bin/cat", file))
				for _, script := range []string{`cat "$1"`, `chmod 600 "$1"`, `echo x > "$1"`, `mv "$2/state" "$2/moved"`, `mv "$2/state/home" "$2/state/moved"`} {
					n.fail(n.script(guest, script, key, dir))
				}
			})
		}
	}
}

func TestBadSharesAreRefused(t *testing.T) {
	dir := openDir(t)
	cfg := nodeConfig(dir, confinements[0])
	cfg.SharesRW = []string{makeFolder(t, dir+"/rw")}
	must(t, os.Symlink("/usr", dir+"/rw/link"))
	must(t, os.Symlink("loop", dir+"/loop"))
	must(t, os.Symlink("home/blobs", dir+"/blobs"))
	for share, cause := range map[string]string{"missing": "does not exist", "loop": "does not exist", "blobs": "inside Grove's home", "rw/link": "tasks could change"} {
		cfg.Shares = []string{filepath.Join(dir, share)}
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", share, err)
		}
	}
}

func TestASharedVirtualenvBringsItsInterpreter(t *testing.T) {
	dir := openDir(t)
	base, envs := dir+"/pythons/3.99.1", makeFolder(t, dir+"/envs")
	writeFile(t, makeFolder(t, base+"/bin")+"/python3.99", "#!/bin/sh\ncat "+dir+"/pythons/3.99/lib/python3.99/os.py", 0o755)
	writeFile(t, makeFolder(t, base+"/lib/python3.99")+"/os.py", "standard", 0o644)
	secret := writeFile(t, makeFolder(t, dir+"/other/bin")+"/python", "#!/bin/sh", 0o755)
	for link, target := range map[string]string{
		dir + "/pythons/3.99": "3.99.1", base + "/bin/python3": "python3.99",
		makeFolder(t, envs+"/good/bin") + "/python": dir + "/pythons/3.99/bin/python3",
		makeFolder(t, envs+"/bad/bin") + "/python":  secret,
	} {
		must(t, os.Symlink(target, link))
	}
	eachWay(t, func(t *testing.T, n *node) {
		byPath := n.script(guest, "python")
		byPath.Path = envs + "/good/bin:/usr/bin:/bin"
		if got := n.succeed(n.command(guest, envs+"/good/bin/python")) + n.succeed(byPath); got != "standardstandard" {
			t.Errorf("printed %q", got)
		}
		n.fail(n.command(guest, "/bin/cat", envs+"/bad/bin/python"))
		n.fail(n.command(guest, "/bin/cat", base+"/lib/python3.99/os.py"))
	}, func(cfg *Config) { cfg.Shares = []string{envs} })
}

func TestSharingTmpKeepsTheTasksOwnApart(t *testing.T) {
	if !cell.Within(os.TempDir(), "/tmp") {
		t.Skip("the test's files are not in /tmp")
	}
	file := writeFile(t, openDir(t)+"/f", "x", 0o644)
	n := newNode(t, confinements[0], func(cfg *Config) { cfg.Shares = []string{"/tmp"} })
	for range 2 {
		n.succeed(n.script(guest, `cat "$1" && ! mkdir "$1.d" && mkdir /tmp/runner-test-new`, file))
	}
}
