package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAnnounceTakesHostsAndMultiaddrs(t *testing.T) {
	load := func(text string) (Node, error) {
		return Load(Flags{"announce": text}, func(string) string { return "" }, "")
	}
	for text, want := range map[string][]string{
		"203.0.113.7:7420, [2001:db8::7]:1": {"/ip4/203.0.113.7/tcp/7420", "/ip6/2001:db8::7/tcp/1"},
		"lab.example.org:7420":              {"/dns/lab.example.org/tcp/7420"},
		"/dns4/lab.example.org/tcp/7420":    {"/dns4/lab.example.org/tcp/7420"},
		"/ip4/203.0.113.7/tcp/7420":         {"/ip4/203.0.113.7/tcp/7420"},
		"None":                              {},
	} {
		if n, err := load(text); err != nil || n.Announce == nil || !slices.Equal(n.Announce, want) {
			t.Errorf("%s gave %v and %v", text, n.Announce, err)
		}
	}
	for _, text := range []string{"203.0.113.7", "203.0.113:1", "0.0.0.0:1", "lab:0", "lab:65536", ":1", "a b:1", "http://lab:1", "/ip4/203.0.113.7/udp/1"} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), "--announce") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
