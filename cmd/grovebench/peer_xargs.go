package main

import "fmt"

// xargs neither confines tasks, nor keeps their output apart, nor records them,
// so its time is close to that of starting the processes.
func xargs(slots int) peer {
	width := fmt.Sprint("-P", slots)
	return peer{tool: "xargs " + width, argv: []string{"xargs", width, "-n1"}}
}
