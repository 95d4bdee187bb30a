package config

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestHomeComesFromTheFlagThenTheEnvironmentThenTheHost(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the temporary directory may be too long for a socket")
	}
	root := t.TempDir()
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	t.Setenv("HOME", root)
	t.Setenv("XDG_STATE_HOME", "")
	for _, c := range [][3]string{{"flag", "env", "flag"}, {"", "env", "env"}, {"", "", ".local/state/grove/" + host}} {
		t.Setenv(HomeVariable, c[1])
		home, err := OpenHome(c[0])
		if want := filepath.Join(root, c[2]); err != nil || home.Dir != want {
			t.Fatalf("got %q, %v; want %q", home.Dir, err, want)
		}
		if info, err := os.Stat(home.Dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v, %v", home.Dir, info, err)
		}
	}
}

func TestADeepHomeStillHasItsSocket(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /proc")
	}
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 40))
	server, err := OpenHome(dir)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("unix", server.Socket())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	if _, err := os.Stat(filepath.Join(dir, socketName)); err != nil {
		t.Error(err)
	}
	client, err := OpenHome(dir)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("unix", client.Socket())
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	runtime.KeepAlive([]Home{server, client})
}
