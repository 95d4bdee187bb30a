//go:build !linux

package doctor

import (
	"os"
	"time"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/config"
)

func confinement(config.Home) []show.Finding {
	return []show.Finding{note("confinement", "this system runs WebAssembly modules, and no native programs", "for native programs, run the node on Linux, as in a virtual machine or WSL 2")}
}

func clock() show.Finding {
	return note("clock", time.Now().Format(time.RFC3339)+"; elections and the expiry of invitations trust it", "if it is wrong, have the system set the time automatically")
}

func usable(file string) error {
	_, err := os.Stat(file)
	return err
}
