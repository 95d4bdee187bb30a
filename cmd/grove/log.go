package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/grovegrid/grove/cmd/grove/internal/exit"
	"github.com/grovegrid/grove/node/config"
	"github.com/grovegrid/grove/node/logqueue"
)

// nodeLog is all that a node writes to stderr. In JSON that includes what is otherwise
// said to the person who started it, so that every line can be parsed.
type nodeLog struct {
	hclog.Logger
	queue *logqueue.Queue
	voice hclog.Logger // nil for text; it has no level, as notes have none
}

func openLog(settings config.Node) nodeLog {
	queue := logqueue.New(os.Stderr)
	queue.JSON = settings.LogJSON
	logger := func(level string) hclog.Logger {
		return hclog.New(&hclog.LoggerOptions{Output: queue, JSONFormat: settings.LogJSON, Level: hclog.LevelFromString(level)})
	}
	log := nodeLog{Logger: logger(cmp.Or(settings.LogLevel, "info")), queue: queue}
	if settings.LogJSON {
		log.voice = logger("info")
	}
	return log
}

func (l nodeLog) notef(format string, args ...any) {
	if l.voice == nil {
		notef(format, args...)
	} else {
		l.voice.Info(fmt.Sprintf(format, args...))
	}
}

// close takes the error that the node ended with, and returns the command's.
func (l nodeLog) close(err error) error {
	defer l.queue.Close()
	code, report := exit.For(err)
	if l.voice == nil || !report {
		return err
	}
	l.voice.Error("the node has stopped", "error", err, "exit_code", int(code))
	return code
}
