package request

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/job"
)

func TestModulesAreKnownByTheirContent(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const module = moduleMagic + moduleVersion
	for name, content := range map[string]string{
		"m.wasm": module, "plain": module, "large.wasm": module, "part.wasm": moduleMagic + "\x0d\x00\x01\x00", "text.wasm": "(module)",
	} {
		if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Truncate("large.wasm", job.MaxModuleBytes+1); err != nil {
		t.Fatal(err)
	}
	for line, program := range map[string]string{"./m.wasm ::: 1": "./m.wasm", "m.wasm": "./m.wasm", "./plain": "./plain", "./{} ::: m.wasm plain": ""} {
		spec, err := Request{Args: strings.Fields(line)}.Spec(nil)
		if err != nil || !spec.Needs.Wasm || spec.Program != program {
			t.Errorf("%s: got %+v, %v", line, spec, err)
		}
	}
	if spec, err := (Request{Args: []string{"./later.wasm"}, After: []job.ID{"build"}}).Spec(nil); err != nil || !spec.Needs.Wasm {
		t.Errorf("a module that an earlier job builds: got %+v, %v", spec, err)
	}
	run := []string{"./m.wasm"}
	for want, r := range map[string]Request{
		"drop --net":               {Args: run, Needs: job.Needs{Net: true}},
		"drop --gpus":              {Args: run, Needs: job.Needs{GPUs: 1}},
		"drop --ranks":             {Args: run, Ranks: 2},
		"drop --shell":             {Args: []string{"./m.wasm > out"}, Shell: true},
		"by a relative path":       {Args: []string{filepath.Join(dir, "m.wasm")}},
		"component":                {Args: []string{"./part.wasm"}},
		"not a WebAssembly module": {Args: []string{"./text.wasm"}},
		"larger than 128 MiB":      {Args: []string{"./large.wasm"}},
		"no such file":             {Args: []string{"./absent.wasm"}},
	} {
		if _, err := r.Spec(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
