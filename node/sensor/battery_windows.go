package sensor

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getSystemPowerStatus = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetSystemPowerStatus")

// OnBattery reports whether the machine is running on its battery.
func OnBattery() (bool, error) {
	var status struct { // SYSTEM_POWER_STATUS
		acLine byte // 0 for offline, 1 for online, 255 for unknown
		_      [3]byte
		_      [2]uint32
	}
	if ok, _, err := getSystemPowerStatus.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return false, fmt.Errorf("ask Windows for the source of power: %w", err)
	}
	return status.acLine == 0, nil
}
