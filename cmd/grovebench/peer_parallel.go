package main

import "fmt"

// gnuParallel is at its fastest: it reads no profile, keeps no log, and does not
// buffer output in files.
func gnuParallel(slots int) peer {
	width := fmt.Sprint("-j", slots)
	return peer{tool: "parallel " + width, argv: []string{"parallel", "--plain", "--ungroup", width}}
}
