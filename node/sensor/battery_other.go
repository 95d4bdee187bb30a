//go:build !linux && !darwin && !windows

package sensor

// OnBattery is always false: this system runs no guests.
func OnBattery() (bool, error) { return false, nil }
