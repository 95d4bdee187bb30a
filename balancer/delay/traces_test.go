package delay

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// traceErrors returns the geometric mean, over series, of the forecaster's mean
// relative error divided by that of two baselines: 0.7 × last + 0.3 × mean, and
// the median of six.
func traceErrors(all [][]float64) (overBlend, overMedian float64) {
	const warmUp = 75
	for _, millis := range all {
		series := make([]time.Duration, len(millis))
		for i, ms := range millis {
			series[i] = time.Duration(ms * float64(time.Millisecond))
		}
		f, sum := New(series[0]), float64(series[0])
		var ours, blend, middle float64
		for i := 1; i < len(series); i++ {
			actual := float64(series[i])
			if i >= warmUp {
				ours += math.Abs(float64(f.Predict())-actual) / actual
				blend += math.Abs(0.7*float64(series[i-1])+0.3*sum/float64(i)-actual) / actual
				middle += math.Abs(float64(median(series[i-window:i]))-actual) / actual
			}
			f.Observe(series[i])
			sum += actual
		}
		overBlend += math.Log(ours/blend) / float64(len(all))
		overMedian += math.Log(ours/middle) / float64(len(all))
	}
	return math.Exp(overBlend), math.Exp(overMedian)
}

func TestRecordedDelays(t *testing.T) {
	all := traces(t)
	overBlend, overMedian := traceErrors(all)
	t.Logf("%d series: error is %.3f of the blend's and %.3f of the median's", len(all), overBlend, overMedian)
	if overBlend > 0.50 || overMedian > 0.90 {
		t.Error("want at most 0.50 and 0.90")
	}
}

// traces returns the second column of each file in $GROVE_TRACES/delay.
func traces(t *testing.T) [][]float64 {
	t.Helper()
	dir := os.Getenv("GROVE_TRACES")
	files, err := filepath.Glob(filepath.Join(dir, "delay", "*.csv"))
	if dir == "" || err != nil || len(files) == 0 {
		t.Skip("GROVE_TRACES names no folder that holds delay/*.csv")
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
