package show

import (
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/api"
)

func TestNodesShowsWhatEachOffers(t *testing.T) {
	var out strings.Builder
	err := Nodes(&out, []api.Node{{
		Name: "a", Memory: 48 << 30, GPUs: 2, Net: true, Shares: []string{"/data"},
		Labels: []string{"disk=ssd", "os=linux", "arch=arm64", "name=a", "site=s", "cluster=c"},
	}})
	if want := "  linux/arm64, 48 GiB, 2 GPUs, net, disk=ssd, /data\n"; err != nil || !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q, %v; want it to end with %q", out.String(), err, want)
	}
}
