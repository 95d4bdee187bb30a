package sensor

import (
	"io/fs"
	"os"
	"path"
	"strings"
)

// OnBattery reports whether the machine is running on its battery.
func OnBattery() (bool, error) { return onBattery(os.DirFS("/sys/class/power_supply")), nil }

// onBattery reads the kernel's list of power supplies. A charger that is online decides,
// as some batteries say that they discharge while they are held below full.
func onBattery(supplies fs.FS) (discharging bool) {
	entries, _ := fs.ReadDir(supplies, ".") // a machine without any has no such folder
	for _, e := range entries {
		attribute := func(name string) string {
			text, _ := fs.ReadFile(supplies, path.Join(e.Name(), name)) // each is optional
			return strings.TrimSpace(string(text))
		}
		switch kind := attribute("type"); {
		case attribute("scope") == "Device": // a mouse's, say
		case kind == "Battery" || kind == "UPS":
			discharging = discharging || attribute("status") == "Discharging"
		case attribute("online") == "1" || attribute("online") == "2":
			return false
		}
	}
	return discharging
}
