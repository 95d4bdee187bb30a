package node

import (
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
)

func after(spec *job.Spec, earlier ...string) *job.Spec {
	for _, ref := range earlier {
		spec.After = append(spec.After, job.ID(ref))
	}
	return spec
}

// listing is a job whose tasks print each of their files, and name these values.
func listing(values ...string) *job.Spec {
	spec := shell(1, `echo $(find . -type f | sort | xargs grep -H ^)`)
	if len(values) > 0 {
		spec.Axes = []job.Axis{{List: values}}
	}
	return spec
}

func (p *peer) cancelledBecause(id, words string) {
	p.t.Helper()
	_, last := p.follow(id, api.ByIndex, api.Cursor{})
	status, err := p.Status(p.ctx, id)
	check(p.t, err)
	if last.State != api.StateCancelled || !strings.Contains(status.Reason, words) {
		p.t.Fatalf("the job is %s because %q, want it cancelled because %q", last.State, status.Reason, words)
	}
}

func TestALaterJobGetsTheFilesThatItNamesOrElseAll(t *testing.T) {
	_, a, _ := pair(t, nil)
	first := a.submitWith(nil, shell(3, `echo made$1 >$1.out; echo $1 >scratch; echo same >same`))
	named := a.submitWith(folder{"1.out": "old", "local": "here"}, after(listing("2.out", "3.out"), first))
	unnamed := a.submitWith(nil, after(shell(1, `echo $(ls)`), first))
	disputed := a.submitWith(nil, after(listing("scratch"), first))

	equal(t, "named files", a.outputs(named), []string{"./1.out:made1 ./2.out:made2 ./local:here", "./1.out:made1 ./3.out:made3 ./local:here"})
	equal(t, "no file named", a.outputs(unnamed), []string{"1.out 2.out 3.out same"})
	a.cancelledBecause(disputed, `tasks 1 and 2 of job `+first+` both created "scratch"`)

	files, err := a.Catalog(a.ctx, named)
	check(t, err)
	equal(t, "the submitted catalog", files.Hash(), folder{"1.out": "old", "local": "here"}.catalog(t, 2).Hash())
	files, err = a.Catalog(a.ctx, unnamed)
	check(t, err)
	equal(t, "submitted files", len(files.Entries()), 0)
}

func TestFilesThatAJobNamesComeFromAllTheWayUpItsChain(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 1))
	first := a.submitWith(nil, shell(2, `echo first | tee clean both unnamed; echo $1 >scratch`))
	second := a.submitWith(nil, after(shell(1, `echo second | tee fit $(echo both)`), first))
	third := a.submitWith(folder{"clean": "stale"}, after(listing("scratch"), second))
	a.outputs(second)
	equal(t, "files", a.outputs(third), []string{"./both:second ./clean:first ./fit:second"})
}

func TestAChainWaitsThroughAFailureAndARestart(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	first := a.submitWith(nil, shell(1, `head -c 2000000 /dev/zero >large; test $GROVE_ATTEMPT -gt 1`))
	second := a.submitWith(nil, after(shell(1, `wc -c <large >size`), first))
	third := a.submitWith(nil, after(shell(1, `cat size`), job.Last))
	status, err := a.Status(a.ctx, third)
	check(t, err)
	equal(t, "held", []any{status.Held, status.Reason}, []any{true, "it waits for job " + second + " to succeed"})
	_, err = a.Submit(a.ctx, after(shell(1, `true`), "unknown"))
	refused(t, err, api.NotFound, `no job "unknown"`)
	a.stop()

	a = up(t, a.home, settings("a", 1))
	a.cancelledBecause(second, "job "+first+", which failed")
	a.cancelledBecause(third, "job "+second+", which was cancelled")
	_, err = a.Retry(a.ctx, second)
	refused(t, err, api.Invalid, "run `grove retry "+first+"` first")
	for _, id := range []string{first, second, third} {
		_, err = a.Retry(a.ctx, id)
		check(t, err)
	}
	equal(t, "the last step", a.outputs(third), []string{"2000000"})
	status, err = a.Status(a.ctx, third)
	check(t, err)
	equal(t, "held at the end", []any{status.Held, status.Reason}, []any{false, ""})
}

func TestARefreshedJobKeepsTheFilesOfTheOneBefore(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 1))
	first := a.submitWith(nil, shell(1, `echo made >made`))
	second := a.submitWith(folder{"step": "exit 1"}, after(shell(1, `. ./$(echo step)`), first))
	a.follow(second, api.ByIndex, api.Cursor{})
	f := folder{"step": "cat made"}
	check(t, a.Upload(a.ctx, f.catalog(t, 1), f.open))
	_, err := a.Refresh(a.ctx, second, f.catalog(t, 1), job.Needs{})
	check(t, err)
	equal(t, "output", a.outputs(second), []string{"made"})
}

func TestRemovingAnEarlierJobCancelsTheOneThatWaits(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 0))
	first := a.script(1, `true`)
	second := a.submitWith(nil, after(shell(1, `true`), first))
	_, err := a.Remove(a.ctx, first, true)
	check(t, err)
	a.cancelledBecause(second, "job "+first+", which was removed")
}

func TestAllThatWaitForAJobGoOnOrAreCancelledWithIt(t *testing.T) {
	t.Parallel()
	a := up(t, newHome(t), settings("a", 2))
	hog := a.script(2, "exec sleep 600")
	a.awaitStatus(hog, "both slots are taken", func(s api.Status) bool { return s.Running == 2 })
	gate := a.script(1, "true")
	var fan []string
	for range 20 {
		fan = append(fan, a.submitWith(nil, after(shell(1, "true"), gate)))
	}
	end := a.submitWith(nil, after(shell(1, "echo done"), fan...))
	_, err := a.Cancel(a.ctx, gate)
	check(t, err)
	a.cancelledBecause(end, "which was cancelled")
	for _, id := range fan {
		a.cancelledBecause(id, gate)
	}
	for _, id := range slices.Concat([]string{gate}, fan, []string{end}) {
		_, err = a.Retry(a.ctx, id)
		check(t, err)
	}
	_, err = a.Cancel(a.ctx, hog)
	check(t, err)
	equal(t, "the last job's output", a.outputs(end), []string{"done"})
}
