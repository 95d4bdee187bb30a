package service

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/grovegrid/grove/configs"
)

func filesOf(t *testing.T, s Service) []File {
	t.Helper()
	files, err := s.Files()
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// An environment file's double quotes are those of a shell.
func TestSettingsStayTextAndPrivate(t *testing.T) {
	const value = "a \"b\" $HOME `c` \\ 'd' %h\n#e"
	settings := filesOf(t, Service{Home: t.TempDir(), Variables: map[string]string{"GROVE_LABEL": value}})[0]
	if err := os.WriteFile(settings.Path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := settings.write(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(settings.Path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the settings are %v, %v", info, err)
	}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", `. "$0"; printf %s "$GROVE_LABEL"`, settings.Path).Output()
	if err != nil || string(got) != value {
		t.Errorf("got %q, %v, want %q", got, err, value)
	}
}

func TestAPathCannotAddToAUnit(t *testing.T) {
	for _, path := range []string{"/a\nUser=root", `/a" "/etc`, `/a\x2f`, "/$HOME"} {
		if _, err := (Service{System: true, Program: packagedProgram, SharesRW: []string{path}}).Files(); err == nil {
			t.Errorf("%q was taken", path)
		}
	}
}

func TestSystemdTakesTheUnits(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("this needs systemd-analyze")
	}
	program := filepath.Join(t.TempDir(), "100%h grove")
	if err := os.Symlink("/bin/true", program); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"system": configs.SystemUnit + filesOf(t, Service{System: true, Program: program, SharesRW: []string{"/data/a b"}})[1].Text,
		"user":   filesOf(t, Service{Program: program, Home: "/home/a b/host", PerHost: true})[1].Text,
	} {
		unit := File{Path: filepath.Join(t.TempDir(), unitName), Text: text}
		if err := unit.write(); err != nil {
			t.Fatal(err)
		}
		said, err := exec.CommandContext(t.Context(), "systemd-analyze", "verify", "--man=no", unit.Path).CombinedOutput()
		if err != nil || strings.Contains(string(said), unitName) {
			t.Errorf("the %s unit: %v\n%s", name, err, said)
		}
	}
}
