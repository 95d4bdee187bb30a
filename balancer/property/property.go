// Package property runs property tests on a fixed seed, so that they pass or fail alike every
// time. To search further, give a package's tests -rapid.seed and -rapid.checks.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" { // rapid would draw one
		_ = seed.Set("1") // it is a number
	}
}

// Check fails the test if some drawn input breaks the property.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
