package config

import (
	"os"
	"strings"
	"testing"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/node/core"
)

func TestAVolunteersLimitsLoadAndReachTheBackgroundNode(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	n, err := Load(nil, environment(nil), "../../configs/volunteer.toml")
	if err != nil {
		t.Fatal(err)
	}
	o, err := n.Offer(home)
	if err != nil || n.Dedicated || n.OnBattery || o.Net || len(o.GPUs)+len(o.Shares)+len(o.SharesRW) > 0 ||
		o.Memory != 4<<30 || o.Cache+o.Scratch+o.Backlog != 20<<30 {
		t.Fatalf("got %+v, %+v, %v", n, o, err)
	}
	if n, err = Load(Flags{"disk": "1G"}, environment(map[string]string{"GROVE_HOURS": "Sat", "GROVE_ON_BATTERY": "true"}), ""); err != nil || !n.OnBattery {
		t.Fatalf("got %+v, %v", n, err)
	}
	if err := home.Keep(n, o); err != nil {
		t.Fatal(err)
	}
	if kept, err := LoadBackground(home, environment(nil)); err != nil || kept.Hours.String() != "Sat" || *kept.Disk != 1<<30 || kept.OnBattery {
		t.Errorf("the background node has %+v, %v", kept, err)
	}
}

func TestTheDiskIsSharedOut(t *testing.T) {
	for _, c := range []struct {
		flags   Flags
		want    [3]balancer.Bytes // GiB
		refusal string
	}{
		{Flags{}, [3]balancer.Bytes{10, 0, 0}, ""},
		{Flags{"disk": "8G"}, [3]balancer.Bytes{2, 4, 2}, ""},
		{Flags{"disk": "100G"}, [3]balancer.Bytes{10, 60, 30}, ""},
		{Flags{"disk": "8G", "cache": "5G"}, [3]balancer.Bytes{5, 2, 1}, ""},
		{Flags{"disk": "8G", "cache": "8G"}, [3]balancer.Bytes{}, "includes --cache"},
		{Flags{"disk": "0"}, [3]balancer.Bytes{}, "--slots 0"},
	} {
		n, err := Load(c.flags, environment(nil), "")
		if err != nil {
			t.Fatal(err)
		}
		o, err := n.Offer(Home{Dir: t.TempDir()})
		got := [3]balancer.Bytes{o.Cache >> 30, o.Scratch >> 30, o.Backlog >> 30}
		if got != c.want || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%v: got %v, %v", c.flags, got, err)
		}
	}
}

func TestAWishThatCannotBeReadIsAPauseUntilResume(t *testing.T) {
	home := Home{Dir: t.TempDir()}
	for _, text := range []string{"", `{"version":2,"mode":0}`, `{"version":1,"mode":9}`} {
		if err := os.WriteFile(home.wishFile(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if w, err := home.Wish(); err == nil || w.Mode != core.ModePaused {
			t.Errorf("%q: got %+v, %v", text, w, err)
		}
	}
	if err := home.KeepWish(Wish{}); err != nil {
		t.Fatal(err)
	}
	if w, err := home.Wish(); err != nil || w != (Wish{}) {
		t.Errorf("after resume: got %+v, %v", w, err)
	}
}

func TestAServiceCanShareBeforeItsHomeIsMade(t *testing.T) {
	n, err := Load(Flags{"share": t.TempDir()}, environment(nil), "")
	if err == nil {
		_, err = n.Offer(Home{Dir: t.TempDir() + "/later"})
	}
	if err != nil {
		t.Fatal(err)
	}
}
