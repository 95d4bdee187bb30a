package eval

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/grovegrid/grove/balancer/backfill"
)

// recorded scores the default model on the files that match in $GROVE_TRACES.
func recorded(t *testing.T, k Kind, pattern string) []float64 {
	t.Helper()
	return recordedBy(t, k, k.Models[0], pattern)
}

func recordedBy(t *testing.T, k Kind, model, pattern string) []float64 {
	t.Helper()
	dir := os.Getenv("GROVE_TRACES")
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if dir == "" || err != nil || len(paths) == 0 {
		t.Skipf("GROVE_TRACES names no folder that holds %s", pattern)
	}
	r, err := k.Evaluate(model, paths)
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

func TestRecordedSchedules(t *testing.T) {
	if got := recorded(t, Backfill(), "swf/*-cln.swf*"); got[overEASYPlusPlus] > 0.7 || got[waitOverEASY] > 2 {
		t.Error("want at most 0.7 of easy++'s slowdown, and at most twice easy's longest wait")
	}
	if got := recordedBy(t, Backfill(), backfill.EASY, "swf/KTH*")[boundedSlowdown]; math.Abs(got/92.6-1) > 0.03 {
		t.Error("want easy within 3% of the published 92.6")
	}
}
