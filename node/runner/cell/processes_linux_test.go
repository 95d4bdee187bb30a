package cell

import (
	"testing"
	"time"
)

// A task chooses its own name, and must not pass for another's child by it.
func FuzzParseProcess(f *testing.F) {
	f.Add("sleep")
	f.Add("a) S 1 1 (\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseProcess(7, []byte(name))
		got, ok := parseProcess(7, []byte("7 ("+name+") S 5 6 6 0 -1 0 0 0 0 0 1 2 3 4 20 0 9\n"))
		if want := (process{pid: 7, parent: 5, group: 6, threads: 9, state: 'S', cpu: 100 * time.Millisecond, user: 40 * time.Millisecond}); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestDescendantsOfACycleAreFinite(t *testing.T) {
	tree := processTree{1: {{pid: 2}}, 2: {{pid: 3}}, 3: {{pid: 2}}, 9: {{pid: 10}}}
	if got := tree.below(1); len(got) != 3 {
		t.Errorf("got %+v", got)
	}
}

func FuzzCounter(f *testing.F) {
	f.Add("VmRSS:")
	f.Fuzz(func(t *testing.T, line string) {
		counter([]byte(line), "VmRSS:")
		if got := counter([]byte("Name:\tVmRSS: 1\n  VmRSS:\t 42 kB\n"+line), "VmRSS:"); got != 42 {
			t.Errorf("got %d", got)
		}
	})
}
