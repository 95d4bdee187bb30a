package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/grovegrid/grove/sim/testbed"
)

var (
	smallFilesBenchmark = benchmark{"small-files", "10,000 small files for a task on another node, against tar", smallFiles(10_000)}
	manyFilesBenchmark  = benchmark{"many-files", "the same with 100,000", smallFiles(100_000)}
)

const originAndWorker = `
[[site]]
name = "here"
cluster = [{ nodes = 1, slots = 0 }, { nodes = 1, slots = 1 }]

[links.site]
rtt = "0.1ms"
bandwidth = "100Gbit"
`

// countFiles is what both tools run once the files are there.
const countFiles = "find data -type f | wc -l"

// scatter makes a folder with small files of noise below data, and returns their paths in it.
func (r *rig) scatter(files int) (dir string, paths []string, err error) {
	const perFolder, meanSize = 100, 4 << 10
	dir, err = r.folder()
	source := rand.NewChaCha8([32]byte{})
	for k := 0; k < files && err == nil; k++ {
		paths = append(paths, filepath.Join("data", fmt.Sprint(k/perFolder), fmt.Sprint(k)))
		data, path := make([]byte, 1+source.Uint64()%(2*meanSize)), filepath.Join(dir, paths[k])
		_, _ = source.Read(data)
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
	}
	return dir, paths, err
}

func smallFiles(full int) func(context.Context, *rig) (plan, error) {
	return func(_ context.Context, r *rig) (plan, error) {
		files := r.size(full, 50)
		dir, _, err := r.scatter(files)
		counting := func(copyAndCount func(context.Context, *rig, string) (string, []figure, error)) func(context.Context) ([]figure, error) {
			return func(ctx context.Context) ([]figure, error) {
				stdout, figures, err := copyAndCount(ctx, r, dir)
				if err == nil && stdout != fmt.Sprintln(files) {
					err = fmt.Errorf("%q files arrived, of %d", stdout, files)
				}
				return figures, err
			}
		}
		return plan{
			title:      fmt.Sprintf("%d files of up to 8 KiB, copied over loopback and counted", files),
			contenders: []contender{{"grove", counting(sendWithGrove)}, {"tar", counting(sendWithTar)}},
			baseline:   "tar",
		}, err
	}
}

func sendWithGrove(ctx context.Context, r *rig, dir string) (_ string, _ []figure, err error) {
	bed, err := r.startBed(ctx, originAndWorker, testbed.Options{})
	if err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, bed.Close()) }()
	stdout, took, err := r.groveIn(ctx, bed, dir, "run", "--shell", "--", countFiles)
	if err != nil {
		return "", nil, err
	}
	peak, err := largestPeak(bed)
	return stdout, []figure{{wallTime, took.Seconds()}, peak}, err
}

// sendWithTar gives each tar its end of a TCP connection, with nothing in between.
func sendWithTar(ctx context.Context, r *rig, dir string) (_ string, _ []figure, err error) {
	from, to, err := socketPair()
	if err != nil {
		return "", nil, err
	}
	defer func() { _, _ = from.Close(), to.Close() }()
	pack, unpack := r.command(ctx, "tar", "cf", "-", "data"), r.command(ctx, "sh", "-c", "tar xf - && "+countFiles)
	if unpack.Dir, err = os.MkdirTemp(r.dir, "copy"); err != nil {
		return "", nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(unpack.Dir)) }()
	pack.Dir, pack.Stdout, unpack.Stdin = dir, from, to
	start := time.Now()
	if err := errors.Join(pack.Start(), from.Close()); err != nil {
		return "", nil, err
	}
	stdout, _, err := timed(unpack)
	took := time.Since(start)
	return stdout, []figure{{wallTime, took.Seconds()}}, errors.Join(err, to.Close(), pack.Wait())
}

func socketPair() (from, to *os.File, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = listener.Close() }()
	dialled, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = dialled.Close() }()
	accepted, err := listener.AcceptTCP()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = accepted.Close() }()
	if from, err = dialled.File(); err == nil {
		to, err = accepted.File()
	}
	return from, to, err
}
