package doctor

import (
	"errors"
	"strings"
	"testing"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/runner"
	"github.com/grovegrid/grove/node/runner/cell"
	"github.com/grovegrid/grove/overlay"
)

func TestWhatFallsShortHasARemedy(t *testing.T) {
	refused := errors.New("refused by the kernel")
	links := []api.Link{{Kind: api.LinkRelayed}, {Kind: api.LinkDirect}, {Kind: api.LinkRelayed}}
	for _, c := range []struct {
		found        show.Finding
		status       show.Verdict
		text, remedy string
	}{
		{enforced(runner.Enforcement{Mode: cell.Namespaced, AsNobody: true})[0], show.StatusOK, "nobody", ""},
		{enforced(runner.Enforcement{Mode: cell.Filtered, NoNamespaces: refused})[0], show.StatusNote, refused.Error(), "user namespaces"},
		{enforced(runner.Enforcement{NoNamespaces: refused, NoFilters: refused})[0], show.StatusWarning, "only for your own jobs", "landlock"},
		{room(50<<30, 100<<30), show.StatusOK, "50 GiB free", ""},
		{room(600<<20, 100<<30), show.StatusWarning, "soon", "grove rm"},
		{room(500<<20, 100<<30), show.StatusProblem, "takes no work", "grove rm"},
		{place("/h", "tmpfs"), show.StatusWarning, "in memory", "--home"},
		{place("/h", "nfs"), show.StatusWarning, "nfs", "--home"},
		{gpus([]config.GPU{{Name: "a", Devices: []string{"/dev/null"}}}), show.StatusOK, "1 GPU", ""},
		{gpus([]config.GPU{{Name: "a", Devices: []string{t.TempDir() + "/gone"}}}), show.StatusWarning, "gone", "group"},
		{reach(api.Reach{State: api.ReachReachable, Addrs: []string{"here"}, Links: links}), show.StatusOK, "at here; links: 1 direct, 2 relayed", ""},
		{reach(api.Reach{State: api.ReachUnknown}), show.StatusNote, "no peer", "grove invite"},
		{reach(api.Reach{State: api.ReachUnreachable, Relays: []overlay.ID{"r"}}), show.StatusNote, "1 relay", "--announce"},
		{reach(api.Reach{State: api.ReachUnreachable}), show.StatusWarning, "no relay", "one member"},
	} {
		if f := c.found; f.Status != c.status || !strings.Contains(f.Text, c.text) || !strings.Contains(f.Remedy, c.remedy) {
			t.Errorf("got %+v, want %s with %q and %q", f, c.status, c.text, c.remedy)
		}
	}
}
