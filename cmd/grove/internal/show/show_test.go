package show

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/grovegrid/grove/node/api"
)

func TestHarmless(t *testing.T) {
	if got, want := Harmless("é\\ \x1b[2J\r\xff\u009b\u202e"), `é\ \x1b[2J\r\xff\u009b\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzHarmless(f *testing.F) {
	f.Add("\x1b]0;title\a\xc2")
	f.Fuzz(func(t *testing.T, s string) {
		if got := Clip(s, 20); !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || utf8.RuneCountInString(got) > 20 {
			t.Errorf("%q gave %q", s, got)
		}
	})
}

func TestNodesAreShownAsATree(t *testing.T) {
	var out strings.Builder
	err := Nodes(&out, []api.Node{
		{Site: "east", Cluster: "lab", Name: "a", Role: "admin", State: api.NodeUp, Slots: 2, Running: 1, Idleness: 80, Manages: []string{"cluster", "grid"}, Self: true},
		{Site: "east", Cluster: "lab", Name: "b\n", Role: "member", State: api.NodeDown},
		{Site: "west", Cluster: "lab", Name: "c", Role: "member", State: api.NodeUp},
	})
	want := `SITE  CLUSTER  NODE  ROLE    STATE  RUNNING  IDLENESS  MANAGES        OFFERS
east  lab      a *   admin   up     1/2      80        cluster, grid  -
               b\n   member  down   0/0      0         -              -
west  lab      c     member  up     0/0      0         -              -
`
	if err != nil || out.String() != want {
		t.Errorf("got %v\n%s", err, &out)
	}
}

func TestTasksJSONExtendsTheStatus(t *testing.T) {
	for count := range 3 {
		var out bytes.Buffer
		err := TasksJSON(&out, api.Status{ID: "j"}, func(fn func(api.Task) error) (err error) {
			for k := 0; k < count && err == nil; k++ {
				err = fn(api.Task{Node: "n"})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		var got struct {
			ID    string
			Tasks []api.Task
		}
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.ID != "j" || len(got.Tasks) != count {
			t.Errorf("%v:\n%s", err, &out)
		}
	}
}
