package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"github.com/grovegrid/grove/node/runner/cell"
)

// aborted is SIGABRT, which a native program gets for what traps a module.
const aborted = 6

// excess is the panic with which a limit ends a module from inside a call to the host.
type excess cell.End

func (excess) Error() string { return "past a limit" }

// run runs one task in a new instance. Its node knows when it started and ended.
func (m *module) run(call *cell.Call, stdout, stderr io.Writer) (rec cell.Record) {
	before := processorTime()
	defer func() { rec.CPU = processorTime() - before }()
	defer m.heap.tend()

	disk := &disk{room: call.Disk}
	defer disk.close()
	mounts, err := m.mount(disk)
	if err == nil {
		err = m.memory.prepare(call.Memory)
	}
	if err != nil {
		return cell.Record{End: cell.NotStarted, Reason: err.Error()}
	}
	defer m.memory.recycle()
	config := wazero.NewModuleConfig().WithName("").WithArgs(call.Argv...).WithFSConfig(mounts).
		WithStdout(stdout).WithStderr(stderr).WithRandSource(rand.Reader).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithOsyield(runtime.Gosched)
	for _, variable := range call.Env {
		name, value, _ := strings.Cut(variable, "=")
		config = config.WithEnv(name, value)
	}
	err = m.instantiate(config)
	m.littered = disk.created

	var exit *sys.ExitError
	var over excess
	switch {
	case err == nil:
	case errors.As(err, &exit):
		rec.Code = int(exit.ExitCode() & 0xff)
	case errors.As(err, &over):
		rec.End = cell.End(over)
	default:
		_, _ = fmt.Fprintf(stderr, "grove: %.4000s\n", err.Error())
		rec.End, rec.Code = cell.Signalled, aborted
	}
	return rec
}

func (m *module) instantiate(config wazero.ModuleConfig) (err error) {
	defer func() { // wazero catches only what panics while the module's code runs
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
	}()
	ctx := experimental.WithMemoryAllocator(context.Background(), &m.memory)
	instance, err := m.runtime.InstantiateModule(ctx, m.compiled, config)
	if err == nil && instance != nil {
		_ = instance.Close(ctx) // it closes files that need no flushing
	}
	return err
}

// mount gives a task its three folders, of which the node fills and clears the first.
func (m *module) mount(disk *disk) (wazero.FSConfig, error) {
	mounts := wazero.NewFSConfig()
	for _, place := range [][2]string{{m.places.Work, Root}, {m.places.Home, Home}, {m.places.Temp, Temp}} {
		root, err := os.OpenRoot(place[0])
		if err != nil {
			return nil, err
		}
		disk.roots = append(disk.roots, root)
		if m.littered && place[1] != Root {
			if err := empty(root); err != nil {
				return nil, err
			}
		}
		mounts = mounts.(sysfs.FSConfig).WithSysFSMount(&folder{root: root, disk: disk}, place[1])
	}
	return mounts, nil
}

func empty(root *os.Root) error {
	dir, err := root.Open(".")
	if err != nil {
		return err
	}
	names, err := dir.Readdirnames(0)
	err = errors.Join(err, dir.Close())
	for _, name := range names {
		err = errors.Join(err, root.RemoveAll(name))
	}
	return err
}
