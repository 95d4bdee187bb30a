package local

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/node/config"
)

// BackgroundFlag is the hidden flag of `grove up` that makes it the background node.
const BackgroundFlag = "background"

// maxLogBytes is the size past which the log starts afresh with the next node.
const maxLogBytes = 1 << 20

// startBackground starts a node that outlives this process. If the node ends, the
// channel gives nil or the reason for its failure.
func startBackground(home config.Home) (<-chan error, error) {
	if _, err := config.LoadBackground(home, os.Getenv); err != nil {
		return nil, exit.Usage(err)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	mode, logStart := os.O_CREATE|os.O_WRONLY|os.O_APPEND|os.O_TRUNC, int64(0)
	if info, err := os.Stat(home.LogFile()); err == nil && info.Size() < maxLogBytes {
		mode, logStart = mode&^os.O_TRUNC, info.Size()
	}
	log, err := os.OpenFile(home.LogFile(), mode, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()

	node := exec.Command(self, "up", "--"+BackgroundFlag, "--home", home.Dir)
	node.Dir = home.Dir // so that it keeps no other directory busy
	node.Stdout, node.Stderr = log, log
	detach(node)
	if err := node.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		err := node.Wait()
		if err != nil {
			err = fmt.Errorf("the background node could not start: %s (its log is %s)", lastWords(home.LogFile(), logStart, err), home.LogFile())
		}
		ended <- err
	}()
	return ended, nil
}

// lastWords returns the error that a node logged as it ended, or else how it ended.
func lastWords(path string, from int64, ending error) string {
	if f, err := os.Open(path); err == nil {
		defer func() { _ = f.Close() }()
		text, _ := io.ReadAll(io.NewSectionReader(f, from, maxLogBytes))
		if _, words, ok := strings.Cut("\n"+string(text), "\ngrove: "); ok {
			return strings.TrimSpace(words)
		}
	}
	return ending.Error()
}
