package scenario

import (
	"strings"
	"testing"
)

func TestUsualSpellingsOfUnits(t *testing.T) {
	equal(t, "Mbps", must(rates.parse("8 Mbps")), 1e6)
	equal(t, "micro sign", must(times.parse("500\u00b5s")), 5e5)
	equal(t, "Greek mu", must(times.parse("500\u03bcs")), 5e5)
	if _, err := rates.parse("8MBps"); err == nil {
		t.Error("megabytes passed for megabits")
	}
}

func TestShrinkSaysThatItRemovedANamedNode(t *testing.T) {
	s := must(Parse("a.toml", []byte(`
site = [{ name = "a", cluster = [{ name = "b", nodes = 4 }] }]
fault = [{ at = "1s", kind = "kill", nodes = ["a-b-4"] }]`), ""))
	if _, err := s.Shrink(2); err == nil || !strings.Contains(err.Error(), "only the first 2 of 4 nodes: a.toml line 3") {
		t.Errorf("got %v", err)
	}
}
