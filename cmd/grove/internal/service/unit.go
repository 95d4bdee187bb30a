// Package service has systemd run a node: one user's, or the machine's system node.
package service

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/grovegrid/grove/configs"
)

const (
	unitName        = "grove.service"
	packagedUnit    = "/usr/lib/systemd/system/" + unitName
	packagedProgram = "/usr/bin/grove"
	systemUnit      = "/etc/systemd/system/" + unitName
	systemDropIn    = systemUnit + ".d/50-grove-service.conf"
	systemSettings  = "/etc/grove/service.env"
)

// A Service is a node for systemd to run.
type Service struct {
	System bool
	// Home is a user's node's. If PerHost, its last element is the host's name.
	Home    string
	PerHost bool

	Program   string
	Variables map[string]string
	SharesRW  []string
}

// A File is one that Install writes.
type File struct {
	Path, Text string
	Secret     bool
}

// Files returns what makes up the service, its settings first.
func (s Service) Files() ([]File, error) {
	for _, path := range append([]string{s.Program, s.Home}, s.SharesRW...) {
		if strings.ContainsAny(path, `"'\$*?[`) || strings.ContainsFunc(path, unicode.IsControl) {
			return nil, fmt.Errorf("a unit cannot name the path %q: use one without quotes, backslashes, dollar signs, wildcards or line breaks", path)
		}
	}
	if s.System {
		return s.systemFiles(), nil
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("cannot tell where your units go: %w; set $HOME", err)
	}
	home := unitText(s.Home)
	if s.PerHost {
		home = unitText(filepath.Dir(s.Home)) + "/%H"
	}
	return []File{
		s.settings(filepath.Join(s.Home, "service.env")),
		{Path: filepath.Join(dir, "systemd/user", unitName), Text: strings.NewReplacer("@GROVE@", unitText(s.Program), "@HOME@", home).Replace(configs.UserUnit)},
	}, nil
}

// systemFiles leaves a package's unit in force, so that its upgrades apply.
func (s Service) systemFiles() []File {
	var dropIn strings.Builder
	dropIn.WriteString("# Written by `grove service install`. For changes of your own, use `systemctl edit grove`.\n[Service]\n")
	if s.Program != packagedProgram {
		fmt.Fprintf(&dropIn, "ExecStart=\nExecStart=\"%s\" up --system\n", unitText(s.Program))
	}
	for _, share := range s.SharesRW {
		fmt.Fprintf(&dropIn, "ReadWritePaths=\"%s\"\n", unitText(share))
	}
	files := []File{s.settings(systemSettings), {Path: systemDropIn, Text: dropIn.String()}}
	if _, err := os.Stat(packagedUnit); err != nil {
		files = append(files, File{Path: systemUnit, Text: configs.SystemUnit})
	}
	return files
}

func (s Service) settings(path string) File {
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	var text strings.Builder
	text.WriteString("# The settings of Grove's service. Restart it after a change.\n")
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		fmt.Fprintf(&text, "%s=\"%s\"\n", name, quoted.Replace(s.Variables[name]))
	}
	return File{Path: path, Text: text.String(), Secret: true}
}

// unitText keeps systemd from taking a percent sign for a specifier.
func unitText(text string) string { return strings.ReplaceAll(text, "%", "%%") }
