package sensor

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestOnBattery(t *testing.T) {
	const draining = "BAT0/type=Battery BAT0/status=Discharging "
	for files, want := range map[string]bool{
		"":                                     false,
		draining:                               true,
		draining + "AC/type=Mains AC/online=0": true,
		draining + "usb/type=USB usb/online=1": false,
		draining + "BAT1/type=Battery BAT1/status=Unknown":               true,
		draining + "pen/type=USB pen/online=1 pen/scope=Device":          true,
		"BAT0/type=Battery BAT0/status=Charging":                         false,
		"mouse/type=Battery mouse/status=Discharging mouse/scope=Device": false,
	} {
		supplies := fstest.MapFS{}
		for file := range strings.FieldsSeq(files) {
			name, text, _ := strings.Cut(file, "=")
			supplies[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if got := onBattery(supplies); got != want {
			t.Errorf("%s: got %v", files, got)
		}
	}
}
