// Package configs holds the commented settings and scenarios that ship with Grove.
// It imports nothing else of Grove's.
package configs

import _ "embed"

// Demo is demo.toml, the scenario of the demonstration grid.
//
//go:embed demo.toml
var Demo []byte
