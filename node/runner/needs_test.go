//go:build linux

package runner

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

func TestMemoryIsLimitedOverAllOfATasksProcesses(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		limited := func(script string) *job.Manifest {
			m := n.script(own, script, probeBinary)
			m.Needs.Memory = 64 << 20
			return m
		}
		greedy := []string{`echo began > log; for i in 1 2; do (setsid "$1" -probe hold 25 10m &); done; "$1" -probe hold 25 10m`}
		if n.cells.mode == cell.Namespaced {
			greedy = append(greedy, `echo began > log; head -c 70M /dev/zero > /dev/shm/x; sleep 600`)
		}
		for _, script := range greedy {
			exit := n.run(limited(script))
			if exit.Outcome != job.OutOfMemory || !strings.Contains(exit.Reason, "64 MiB") || exit.Files.Size == 0 {
				t.Errorf("%s: %s", script, describeExit(exit))
			}
		}
		// Neither address space counts, nor a page twice that forked processes share.
		n.succeed(limited(`"$1" -probe reserve 1024 50ms`))
		n.succeed(limited(`big=$(head -c 12M /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6 7 8; do (sleep 0.3; :) & done; wait`))
	})
}

func TestCPUsAreToldToTheTask(t *testing.T) {
	n := newNode(t, confinements[0])
	m := n.script(guest, `echo $GROVE_CPUS $OMP_NUM_THREADS`)
	m.Needs.CPUs = 3
	if got := n.succeed(m); got != "3 3\n" {
		t.Errorf("printed %q", got)
	}
}

func TestATaskSeesOnlyItsOwnGPUs(t *testing.T) {
	dir := openDir(t) // plain files stand in for the devices
	file := func(name string) string { return writeFile(t, filepath.Join(dir, name), name, 0o666) }
	control := file("c")
	gpus := []GPU{{ID: "GPU-a", Files: []string{file("a"), control}}, {ID: "GPU-b", Files: []string{file("b"), control, dir + "/missing"}}, {Files: []string{file("d")}}}
	eachWay(t, func(t *testing.T, n *node) {
		m := n.script(guest, `printf '%s|%s|' "${CUDA_VISIBLE_DEVICES-all}" $GROVE_GPUS; cat "$1/a" "$1/b" "$1/c" "$1/d"; true`, dir)
		m.Env = append(m.Env, "CUDA_VISIBLE_DEVICES=0,1,2")
		for want, numbers := range map[string][]int{"|0|": nil, "GPU-a|1|ac": {0}, "GPU-b|1|bc": {1}, "GPU-a,GPU-b|2|abc": {0, 1}, "0|1|d": {2}} {
			n.Start(core.Start{Job: m, Tasks: []core.Task{{Index: 1}}, GPUs: numbers})
			if exit := n.ended(); string(exit.Stdout.Inline) != want {
				t.Errorf("with GPUs %v: %s", numbers, describeExit(exit))
			}
		}
	}, func(cfg *Config) { cfg.GPUs = gpus })
}

func TestAGPUsDeviceFileCanBeUsed(t *testing.T) {
	eachWay(t, func(t *testing.T, n *node) {
		m := n.script(own, `echo x > /dev/zero; test "$1" = filters || printf name > /proc/self/comm`, filepath.Base(t.Name()))
		n.Start(core.Start{Job: m, Tasks: []core.Task{{Index: 1}}, GPUs: []int{0}})
		if exit := n.ended(); exit.Outcome != job.Succeeded {
			t.Error(describeExit(exit))
		}
		n.fail(n.script(own, `printf name > /proc/self/comm`))
	}, func(cfg *Config) { cfg.GPUs = []GPU{{ID: "0", Files: []string{"/dev/zero"}}} })
}

func online(m *job.Manifest) *job.Manifest {
	m.Needs.Net = true
	return m
}

func TestTheNetworkIsForJobsThatAskAndMay(t *testing.T) {
	each(t, confinements, func(t *testing.T, n *node) {
		listen := func(network, address string) string {
			l, err := net.Listen(network, address)
			must(t, err)
			t.Cleanup(func() { _ = l.Close() })
			_ = os.Chmod(address, 0o777)
			return l.Addr().String()
		}
		server, dir := listen("tcp", "127.0.0.1:0"), openDir(t)
		n.succeed(online(n.probe(own, "dial", "tcp", server)))
		n.fail(n.probe(own, "dial", "tcp", server))
		if exit := n.run(online(n.probe(guest, "dial", "tcp", server))); exit.Outcome != job.NotStarted || !strings.Contains(exit.Reason, "--allow-net") {
			t.Error(describeExit(exit))
		}

		n.cfg.AllowNet = true
		for _, origin := range []overlay.ID{own, guest} {
			_, port, _ := net.SplitHostPort(server)
			n.succeed(online(n.probe(origin, "dial", "tcp", "localhost:"+port)))
			n.succeed(online(n.probe(origin, "interfaces")))
			n.succeed(online(n.script(origin, `ls /sys/class/net/lo/ && for f in "$@"; do test ! -L $f -a ! -e $f || cat $f || exit; done > /dev/null`, "/etc/resolv.conf", "/etc/hosts")))
			for _, address := range []string{dir + "/" + string(origin), n.cfg.Home + "/" + string(origin), "@" + dir + string(origin)} {
				n.fail(online(n.probe(origin, "dial", "unix", listen("unix", address))))
			}
			n.fail(n.probe(origin, "dial", "tcp", server))
		}
	}, shareProbe)
}

func shareProbe(cfg *Config) { cfg.Shares = append(cfg.Shares, filepath.Dir(probeBinary)) }
