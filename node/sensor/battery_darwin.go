package sensor

import (
	"bytes"
	"fmt"
	"os/exec"
)

// OnBattery reports whether the machine is running on its battery.
func OnBattery() (bool, error) {
	out, err := exec.Command("/usr/bin/pmset", "-g", "ps").Output()
	if err != nil {
		return false, fmt.Errorf("ask pmset for the source of power: %w", err)
	}
	return bytes.Contains(out, []byte("'Battery Power'")) || bytes.Contains(out, []byte("'UPS Power'")), nil
}
