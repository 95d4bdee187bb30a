package node

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
)

// counts returns the attempts that each node has run for each submitter, as p may see them.
func (p *peer) counts(here bool) map[string]int64 {
	p.t.Helper()
	report, err := p.Usage(p.ctx, here)
	check(p.t, err)
	counts := map[string]int64{}
	for _, n := range report.Nodes {
		for _, s := range n.Submitters {
			counts[n.Name+" for "+s.Name] = s.Succeeded + s.Failed
			equal(p.t, "some slot time", s.SlotSeconds > 0, true)
		}
	}
	return counts
}

func (p *peer) runOn(node string, tasks uint32, text string) string {
	p.t.Helper()
	spec := shell(tasks, text)
	spec.Volunteers, spec.Needs.Require = true, []string{"name=" + node}
	id, err := p.Submit(p.ctx, spec)
	check(p.t, err)
	_, err = p.Wait(p.ctx, string(id))
	check(p.t, err)
	return string(id)
}

func TestUsageIsShownToWhomItConcernsAndOutlastsRestartsAndRemovals(t *testing.T) {
	t.Parallel()
	admin := needConfinement(up(t, newHome(t), settings("admin", 1)))
	ann := up(t, newHome(t), admin.invited(api.Terms{Role: overlay.RoleMember, User: "ann"}, settings("laptop", 0)))
	volunteer := up(t, newHome(t), admin.invited(api.Terms{Role: overlay.RoleVolunteer}, settings("gift", 1)))
	ann.sees(3)
	admin.runOn("admin", 1, "true")
	admin.runOn("gift", 2, "true")
	_, err := ann.Remove(ann.ctx, ann.runOn("gift", 3, "true"), true)
	check(t, err)

	given := map[string]int64{"gift for admin": 2, "gift for ann": 3}
	equal(t, "an admin's view", admin.counts(false), map[string]int64{"admin for admin": 1, "gift for admin": 2, "gift for ann": 3})
	equal(t, "one node", admin.counts(true), map[string]int64{"admin for admin": 1})
	equal(t, "a member's view", ann.counts(false), map[string]int64{"gift for ann": 3})
	equal(t, "a volunteer's view", volunteer.counts(false), given)

	volunteer.stop()
	volunteer = up(t, volunteer.home, settings("gift", 1))
	volunteer.sees(3)
	equal(t, "after a restart", volunteer.counts(false), given)

	_, err = volunteer.Leave(volunteer.ctx, true)
	check(t, cmp.Or(err, volunteer.result()))
	equal(t, "in another grid", up(t, volunteer.home, settings("gift", 1)).counts(false), map[string]int64{"gift for (others)": 5})
}

func TestMetricsFollowTheNodeAndAreAllDocumented(t *testing.T) {
	t.Parallel()
	s := settings(`a "node"`, 1)
	s.Metrics = "127.0.0.1:0"
	p := up(t, newHome(t), s)
	transport := &http.Transport{DisableKeepAlives: true}
	request, err := http.NewRequestWithContext(p.ctx, http.MethodGet, "http://"+p.info.Metrics+"/metrics", nil)
	check(t, err)
	_, err = p.Wait(p.ctx, p.script(3, `test $1 != 2`))
	check(t, err)
	p.script(5, "exec sleep 600")
	p.awaitStatus(job.Last, "one task runs", func(s api.Status) bool { return s.Running == 1 })

	response, err := transport.RoundTrip(request)
	check(t, err)
	text, err := io.ReadAll(response.Body)
	check(t, err)
	check(t, response.Body.Close())
	for _, want := range []string{
		`grove_attempts_total{outcome="succeeded"} 2`, `grove_attempts_total{outcome="failed"} 1`, `grove_slots 1`, `grove_slots_busy 1`,
		`grove_jobs 1`, `grove_job_tasks{state="queued"} 4`, `grove_job_tasks{state="running"} 1`, `grove_node_state{state="up"} 1`,
		`name="a \"node\"",role="admin",site="site"} 1`, `grove_ledger_failing 0`,
	} {
		if !strings.Contains(string(text), want+"\n") {
			t.Errorf("no %s in:\n%s", want, text)
		}
	}
	docs, err := os.ReadFile("../docs/operations.md")
	check(t, err)
	names := func(pattern string, text []byte) []string {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
			found[string(match[1])] = true
		}
		return slices.Sorted(maps.Keys(found))
	}
	equal(t, "the documented metrics", names("`(grove_\\w+)", docs), names(`# TYPE (grove_\w+)`, text))

	s.Metrics = p.info.Metrics
	refused(t, launch(t, Options{Home: newHome(t), Settings: s}).result(), api.Failed, "--metrics")
}
