package config

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

func folder(t *testing.T, parts ...string) string {
	t.Helper()
	dir := filepath.Join(parts...)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestSettingsBecomeTraits(t *testing.T) {
	path := settingsFile(t, "share = ['a,b', 'rw']\nshare-rw = []\nlabel = ['from=file']\nmemory = '1.5G'\nallow-net = true\n")
	readOnly, writable := folder(t, filepath.Dir(path), "a,b"), folder(t, filepath.Dir(path), "rw")
	flags := Flags{}
	flags.Add("label", "disk=ssd")
	flags.Add("label", "a=1, a=2")
	flags.Add("gpu", "x="+path)
	n, err := Load(flags, environment(map[string]string{"GROVE_SHARE_RW": writable + string(filepath.ListSeparator) + writable}), path)
	if err != nil {
		t.Fatal(err)
	}
	offer, err := n.Offer(Home{Dir: folder(t, readOnly, "home")})
	if err != nil || !slices.Equal(offer.Shares, []string{readOnly}) || offer.Cache != DefaultCache {
		t.Fatalf("got %+v, %v", offer, err)
	}
	want := job.Traits{
		CPUs: 4, Memory: 3 << 29, GPUs: 1, Net: true, Shares: []string{filepath.ToSlash(readOnly), filepath.ToSlash(writable)},
		Labels: []string{"a=1", "a=2", "disk=ssd", "os=" + runtime.GOOS, "arch=" + runtime.GOARCH, "name=n", "site=s", "cluster=c"},
	}
	if got := offer.Traits("n", "s", "c", 4); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestByDefaultNothingIsOpened(t *testing.T) {
	offer, err := new(Node).Offer(Home{Dir: t.TempDir()})
	if err != nil || offer.Net || offer.Shares != nil || offer.SharesRW != nil || offer.Memory <= 0 {
		t.Errorf("got %+v, %v", offer, err)
	}
}

func TestBadOffersAreRefused(t *testing.T) {
	top := t.TempDir()
	home := Home{Dir: folder(t, top, "state", "home")}
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(home.Dir, link); err != nil {
		t.Skip(err)
	}
	for _, c := range [][3]string{
		{"share", home.Dir, "is in Grove's home"},
		{"share", link, "is in Grove's home"},
		{"share-rw", folder(t, home.Dir, "blobs"), "is in Grove's home"},
		{"share", filepath.Join(top, "missing"), "cannot share"},
		{"share", "", "empty"},
		{"label", "ssd", "KEY=VALUE"},
		{"label", "os=plan9", "labels itself"},
		{"memory", "4096", "its unit"},
		{"cache", "9999T", "too large"},
		{"gpu", "2", "is not a GPU"},
		{"gpu", "none,a=" + top, "cannot stand beside"},
		{"gpu", "a=" + top + ",a=" + top, "two GPUs"},
		{"gpu", "a=" + t.TempDir(), "is a folder"},
		{"gpu", "a=" + filepath.Join(top, "missing"), "cannot offer"},
	} {
		n, err := Load(Flags{Key(c[0]): c[1]}, environment(nil), "")
		if err == nil {
			_, err = n.Offer(home)
		}
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("--%s %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestParseSize(t *testing.T) {
	for text, want := range map[string]balancer.Bytes{"0": 0, "7b": 7, "2k": 2048, "512M": 512 << 20, "4 GB": 4 << 30, "0.5TiB": 1 << 39} {
		if got, err := ParseSize(text); err != nil || got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("1.5GiB")
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil && (size < 0 || size > job.MaxSize) {
			t.Errorf("%q is %d", text, size)
		}
	})
}

func TestFindGPUs(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	root := fstest.MapFS{
		"dev/nvidia0": {}, "dev/nvidia1": {}, "dev/nvidiactl": {}, "dev/nvidia-uvm": {}, "dev/nvidia-modeset": {},
		"proc/driver/nvidia/gpus/0000:01:00.0/information": file("Model: \t\t X\nGPU UUID: \t GPU-aa-11\nDevice Minor: \t 1\n"),
		"proc/driver/nvidia/gpus/0000:02:00.0/information": file("GPU UUID: \t GPU-cc-33\nDevice Minor: \t 5\n"), // outside the container
		"proc/driver/nvidia/gpus/0000:03:00.0/information": file("GPU UUID: \t GPU-bb-22\nDevice Minor: \t 0\n"),
		"dev/kfd": {}, "dev/dri/renderD128": {}, "dev/dri/renderD129": {},
		"sys/class/drm/renderD128/device/vendor": file("0x8086\n"),
		"sys/class/drm/renderD129/device/vendor": file("0x1002\n"),
	}
	a := GPU{"GPU-aa-11", []string{"/dev/nvidia1", "/dev/nvidiactl", "/dev/nvidia-uvm"}}
	b := GPU{"GPU-bb-22", []string{"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm"}}
	amd := GPU{Devices: []string{"/dev/dri/renderD129", "/dev/kfd"}}
	for variable, want := range map[string][]GPU{
		"OTHER=":                      {a, b, amd},
		"CUDA_VISIBLE_DEVICES=":       nil,
		"CUDA_VISIBLE_DEVICES=1,0":    {b, a},
		"CUDA_VISIBLE_DEVICES=0,-1,1": {a, amd},
		"CUDA_VISIBLE_DEVICES=GPU-bb": {b},
		"ROCR_VISIBLE_DEVICES=":       {a, b},
	} {
		key, value, _ := strings.Cut(variable, "=")
		got := findGPUs(root, func(name string) (string, bool) { return value, name == key })
		if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", variable, got, want)
		}
	}
}

func TestTheBackgroundNodeKeepsLimitsAndOpensNothing(t *testing.T) {
	home, device := Home{Dir: t.TempDir()}, settingsFile(t, "")
	want := Node{
		Learners: core.Learners{Delay: "iha"}, Labels: []string{"a=b"}, Memory: new(balancer.Bytes(1 << 30)), Cache: new(balancer.Bytes(0)),
		GPUs: []GPU{{"x", []string{device}}},
	}
	up := want
	up.AllowNet, up.Shares, up.SharesRW, up.Join = true, []string{"/a"}, []string{"/b"}, "token"
	if err := home.Keep(up, Offer{GPUs: append(up.GPUs, GPU{"gone", []string{device + "2"}})}); err != nil {
		t.Fatal(err)
	}
	env := environment(map[string]string{"GROVE_ALLOW_NET": "true", "GROVE_SHARE": "/a", "GROVE_SHARE_RW": "/b", "GROVE_JOIN": "token", "GROVE_SLOTS": "3"})
	want.Slots = new(Slots(3))
	if got, err := LoadBackground(home, env); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}

	if err := home.Keep(Node{}, Offer{}); err != nil {
		t.Fatal(err)
	}
	if got, err := LoadBackground(home, environment(nil)); err != nil || !reflect.DeepEqual(got, Node{GPUs: []GPU{}}) {
		t.Errorf("after a run that offered no GPU: got %+v, %v", got, err)
	}
	if err := os.WriteFile(home.keptFile(), []byte(`{"version":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadBackground(home, env); err == nil || !strings.Contains(err.Error(), "version is 2") {
		t.Errorf("got %v", err)
	}
}
