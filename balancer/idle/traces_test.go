package idle

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// traceCosts returns the samples per report, and the mean distance between a
// sample and what the grid knows after it: for the Reporter, and for a plain
// exponential average that is sent every time.
func traceCosts(all [][]float64) (samplesPerReport, ours, plain float64) {
	var samples, reports float64
	for _, loads := range all {
		var r Reporter
		var smoothed float64
		for i, load := range loads {
			sample := 100 - load
			value, send := r.Observe(sample)
			if send {
				reports++
			}
			smoothed += weight(min(i+1, 40)) * (sample - smoothed)
			ours += math.Abs(value - sample)
			plain += math.Abs(smoothed - sample)
			samples++
		}
	}
	return samples / reports, ours / samples, plain / samples
}

func TestRecordedLoads(t *testing.T) {
	all := traces(t)
	quiet, ours, plain := traceCosts(all)
	t.Logf("%d series: %.1f samples per report; error %.2f points, against %.2f", len(all), quiet, ours, plain)
	if quiet < 40 || ours > plain+0.5 {
		t.Error("want at least 40 samples per report, for at most 0.5 points more")
	}
}

// traces returns the second column of each file in $GROVE_TRACES/cpu.
func traces(t *testing.T) [][]float64 {
	t.Helper()
	dir := os.Getenv("GROVE_TRACES")
	files, err := filepath.Glob(filepath.Join(dir, "cpu", "*.csv"))
	if dir == "" || err != nil || len(files) == 0 {
		t.Skip("GROVE_TRACES names no folder that holds cpu/*.csv")
	}
	all := make([][]float64, len(files))
	for k, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range strings.Fields(string(text))[1:] {
			_, cell, _ := strings.Cut(row, ",")
			value, err := strconv.ParseFloat(cell, 64)
			if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			all[k] = append(all[k], value)
		}
	}
	return all
}
