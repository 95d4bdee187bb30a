package fault_test

import (
	"bytes"
	"testing"

	"github.com/grovegrid/grove/sim/fault"
)

func TestNoSeedBreaksAPromise(t *testing.T) {
	const seeds = 1200
	tried := 0
	fault.Search(t.Context(), 0, seeds, func(broken *fault.Broken) bool {
		if tried++; broken != nil {
			t.Error(broken)
		}
		return broken == nil
	})
	if !t.Failed() && tried != seeds {
		t.Errorf("%d seeds were tried", tried)
	}
}

func TestOneSeedGivesOneRun(t *testing.T) {
	// Traces show where messages lie in memory, so only what starts is compared.
	starts := func(seed uint64) (lines []byte) {
		var trace bytes.Buffer
		_ = fault.Try(seed, &trace)
		for line := range bytes.Lines(trace.Bytes()) {
			if bytes.Contains(line, []byte(" starts ")) {
				lines = append(lines, line...)
			}
		}
		return lines
	}
	for seed := range uint64(10) {
		if a, b := starts(seed), starts(seed); len(a) == 0 || !bytes.Equal(a, b) {
			t.Errorf("two runs of seed %d differ", seed)
		}
	}
}
