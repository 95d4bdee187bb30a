package web

import (
	"context"
	"math"
	"net/http"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/overlay"
)

type gridView struct {
	load
	Welcome api.Welcome `json:"welcome"`
	Sites   []siteView  `json:"sites"`
}

type siteView struct {
	load
	Name     string        `json:"name"`
	Clusters []clusterView `json:"clusters"`
}

type clusterView struct {
	load
	Name    string     `json:"name"`
	Members []nodeView `json:"members"`
}

// load sums up a group. Only nodes that are up have slots.
type load struct {
	Nodes   int `json:"nodes"`
	Down    int `json:"down"`
	Slots   int `json:"slots"`
	Running int `json:"running"`
}

func (l *load) add(n *api.Node) {
	if l.Nodes++; n.State == api.NodeDown {
		l.Down++
		return
	}
	l.Slots, l.Running = l.Slots+n.Slots, l.Running+n.Running
}

type nodeView struct {
	ID        overlay.ID    `json:"id"`
	Name      string        `json:"name"`
	Role      string        `json:"role"`
	State     api.NodeState `json:"state"`
	Slots     int           `json:"slots"`
	Running   int           `json:"running"`
	Suspended int           `json:"suspended,omitempty"`
	Idleness  int           `json:"idleness"`
	Manages   []string      `json:"manages,omitempty"`
	Self      bool          `json:"self,omitempty"`
}

func (s *server) survey(ctx context.Context) ([]api.Node, error) {
	return s.nodes.get("", func() ([]api.Node, error) { return s.Node.Nodes(ctx) })
}

func (s *server) grid(r *http.Request) (gridView, error) {
	nodes, err := s.survey(r.Context())
	if err != nil {
		return gridView{}, err
	}
	v := tree(nodes)
	v.Welcome, err = s.Node.Welcome(r.Context())
	return v, err
}

// tree groups nodes that are sorted by site and cluster.
func tree(nodes []api.Node) gridView {
	v := gridView{Sites: []siteView{}}
	for k := range nodes {
		n := &nodes[k]
		if k == 0 || n.Site != nodes[k-1].Site {
			v.Sites = append(v.Sites, siteView{Name: n.Site})
		}
		site := &v.Sites[len(v.Sites)-1]
		if site.Nodes == 0 || n.Cluster != nodes[k-1].Cluster {
			site.Clusters = append(site.Clusters, clusterView{Name: n.Cluster})
		}
		cluster := &site.Clusters[len(site.Clusters)-1]
		cluster.Members = append(cluster.Members, nodeView{
			ID: n.ID, Name: n.Name, Role: n.Role, State: n.State, Slots: n.Slots, Running: n.Running,
			Suspended: n.Suspended, Idleness: int(math.Round(n.Idleness)), Manages: n.Manages, Self: n.Self,
		})
		v.add(n)
		site.add(n)
		cluster.add(n)
	}
	return v
}
