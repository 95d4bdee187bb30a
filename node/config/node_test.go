package config

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/grovegrid/grove/node/core"
)

func environment(variables map[string]string) func(string) string {
	return func(name string) string { return variables[name] }
}

func settingsFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "node.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheExampleLoadsHoweverItIsSaved(t *testing.T) {
	data, err := os.ReadFile("../../configs/node.toml")
	if err != nil {
		t.Fatal(err)
	}
	plain := string(data)
	for _, key := range Keys {
		if !strings.Contains(plain, string(key)+" = ") {
			t.Errorf("the example does not show %s", key)
		}
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	if err != nil {
		t.Fatal(err)
	}
	want := Node{Name: "bench-3", Site: "campus", Cluster: "lab", Slots: new(AutoSlots), Listen: []string{"/ip4/0.0.0.0/tcp/0"}, LogLevel: "info"}
	for _, text := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), wide} {
		if got, err := Load(nil, environment(nil), settingsFile(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	path := settingsFile(t, "name = 'file'\nsite = 'file'\ncluster = 'file'\nslots = 8\ndedicated = true\n")
	env := environment(map[string]string{"GROVE_NAME": "env", "GROVE_SITE": "env", "GROVE_DEDICATED": "false", "GROVE_LOG_LEVEL": "WARN"})
	got, err := Load(Flags{"name": "flag", "slots": "0"}, env, path)
	want := Node{Name: "flag", Site: "env", Cluster: "file", Slots: new(Slots(0)), LogLevel: "warn"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestAFileNamesTheLearners(t *testing.T) {
	path := settingsFile(t, "name = 'a'\n[learners]\ndelay = 'iha'\nruntime = 'none'\nadmission = 'lcs'\nplacement = 'random'\n")
	want := Node{Name: "a", Learners: core.Learners{Delay: "iha", Runtime: "none", Admission: "lcs", Placement: "random"}}
	if got, err := Load(nil, environment(nil), path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestUnsetSettingsStayUnset(t *testing.T) {
	if got, err := Load(nil, environment(nil), ""); err != nil || !reflect.DeepEqual(got, Node{}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if AutoSlots.Count() != runtime.NumCPU() || Slots(0).Count() != 0 {
		t.Errorf("auto is %d slots, and 0 is %d", AutoSlots.Count(), Slots(0).Count())
	}
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"# about\n\nslot = 4":         `line 3: unknown key "slot"`,
		"name = 'a'\r\n[node]\r\n":    `line 2: unknown section "node"`,
		"site.name = 'a'":             `line 1: unknown key "site.name"`,
		"[learners]\nname = 'a'":      `line 2: unknown key "learners.name"`,
		"[learners]\n\ndelay = 'tea'": `line 3: learners.delay: there is no delay model "tea"`,
		"learners.admission = 'all'":  "line 1: learners.admission: ",
		"[[learners]]":                `line 1: unknown section`,
		"site = 'a'\nname = bare":     "line 2: ",
		"name = 'a'\n\nname = 'b'":    "line 3: ",
		"\nslots = -1":                `line 2: slots: "-1" is not a number of slots`,
		"slots = 2.5":                 `line 1: slots: "2.5"`,
		"name = ['a']":                "line 1: name: expected a single value",
		"cluster = 'a/b'":             "line 1: cluster: the name \"a/b\" holds a slash",
		"dedicated = 'perhaps'":       "line 1: dedicated: ",
		"listen = ['0.0.0.0:7420']":   "line 1: listen: ",
		"listen = ['/ip4/10.0.0.1']":  "needs an IP address and a port",
	} {
		path := settingsFile(t, text)
		_, err := Load(nil, environment(nil), path)
		if err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"name = 'a'\nslots = 3", "listen = ['/ip4/127.0.0.1/tcp/0', # why\n]", "[[a.b]]", "\"\" = {a = 1}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var n Node
		line, err := n.parse(text, "")
		if err != nil && (line < 1 || line > 1+strings.Count(string(text), "\n")) {
			t.Errorf("line %d: %v", line, err)
		}
		if err == nil && (CheckName(n.Name) != nil || n.Slots != nil && n.Slots.Count() < 0) {
			t.Errorf("accepted %+v", n)
		}
	})
}

// FuzzSetting gives each setting any text, as a flag and in the environment.
func FuzzSetting(f *testing.F) {
	for _, seed := range []string{"auto", "a=b,c=d", "0=/dev/a:/dev/b", "[2001:db8::1]:7", "/dns4/a.test/tcp/1", "/ip4/127.0.0.1/tcp/0", "1.5G", "yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, key := range Keys {
			flags := Flags{}
			flags.Add(key, text)
			_, _ = Load(nil, environment(map[string]string{key.Variable(): text}), "")
			n, err := Load(flags, environment(nil), "")
			if err != nil && !strings.Contains(err.Error(), string(key)) {
				t.Errorf("%q does not name %s", err, key)
			}
			if again, bad := parseAnnounce(n.Announce); err == nil && len(n.Announce) > 0 && !reflect.DeepEqual(again, n.Announce) {
				t.Errorf("%q became %q, and then %q, %v", text, n.Announce, again, bad)
			}
		}
	})
}

func FuzzStoredSettings(f *testing.F) {
	f.Add([]byte(`{"version":1,"learners":{},"labels":["a=b"],"memory":5,"hours":"mon 9:00-17:00","gpus":[{"name":"0","devices":["/dev/null"]}]}`))
	f.Add([]byte(`{"version":1,"mode":1,"until":"2030-01-01T00:00:00Z"}`))
	home := Home{Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, path := range []string{home.keptFile(), home.wishFile()} {
			if err := os.WriteFile(path, text, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := LoadBackground(home, environment(nil)); err != nil && !strings.Contains(err.Error(), home.keptFile()) {
			t.Errorf("%q does not name the file", err)
		}
		if w, err := home.Wish(); w.Check() != nil || err != nil && w.Mode != core.ModePaused {
			t.Errorf("got %+v, %v", w, err)
		}
	})
}
