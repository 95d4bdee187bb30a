package eval

import (
	"os"
	"path/filepath"
	"testing"
)

// recorded scores the default model on the files that match in $GROVE_TRACES.
func recorded(t *testing.T, k Kind, pattern string) []float64 {
	t.Helper()
	dir := os.Getenv("GROVE_TRACES")
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if dir == "" || err != nil || len(paths) == 0 {
		t.Skipf("GROVE_TRACES names no folder that holds %s", pattern)
	}
	r, err := k.Evaluate(k.Models[0], paths)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%d files: %.3f", len(paths), r.Overall[0].Values)
	return r.Overall[0].Values
}

func TestRecordedDelays(t *testing.T) {
	if got := recorded(t, Delay(), "delay/*.csv"); got[overIHA] > 0.50 || got[overMedian] > 0.90 {
		t.Error("want at most 0.50 of iha's error and 0.90 of the median's")
	}
}

func TestRecordedLoads(t *testing.T) {
	if got := recorded(t, Idleness(), "cpu/*.csv"); got[samplesPerMessage] < 40 || got[pointsOverEMA] > 0.5 {
		t.Error("want at least 40 samples per message, for at most 0.5 points more than ema")
	}
}

func TestRecordedJobs(t *testing.T) {
	for log, most := range map[string]float64{"SDSC-Par-1996": 31.4, "SDSC-SP2": 30.3, "CTC": 32.2, "LANL": 37.1, "KTH": 40.7} {
		t.Run(log, func(t *testing.T) {
			if got := recorded(t, Runtime(), "swf/"+log+"*"); got[errorPercent] > most || got[coveredPercent] < 85 {
				t.Errorf("want an error of at most %v%%, and 85%% within the upper estimate", most)
			}
		})
	}
}
