package p2p

import (
	"context"
	"log/slog"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/gologshim"
)

// routeLibraryLogs sends libp2p's logs to log, and returns a logger that does
// the same for gossipsub. The first is a setting of the whole process.
func routeLibraryLogs(log hclog.Logger) *slog.Logger {
	bridge := logBridge{log.Named("libp2p")}
	gologshim.SetDefaultHandler(bridge)
	return slog.New(bridge)
}

type logBridge struct{ log hclog.Logger }

// level lowers all but errors: the libraries report routine events, such as a
// peer going away, at levels that would alarm a node's owner.
func level(l slog.Level) hclog.Level {
	switch {
	case l >= slog.LevelError:
		return hclog.Error
	case l >= slog.LevelInfo:
		return hclog.Debug
	}
	return hclog.Trace
}

func (b logBridge) Enabled(_ context.Context, l slog.Level) bool {
	threshold := b.log.GetLevel()
	return threshold != hclog.NoLevel && level(l) >= threshold
}

func (b logBridge) Handle(_ context.Context, r slog.Record) error {
	// Gossipsub says this of every message, since no connection manager keeps its tags.
	if strings.HasPrefix(r.Message, "error bumping delivery tag") {
		return nil
	}
	log := b.log
	r.Attrs(func(a slog.Attr) bool {
		log = log.With(a.Key, a.Value.Resolve())
		return true
	})
	log.Log(level(r.Level), r.Message)
	return nil
}

func (b logBridge) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		b.log = b.log.With(a.Key, a.Value.Resolve())
	}
	return b
}

func (b logBridge) WithGroup(name string) slog.Handler { return logBridge{b.log.Named(name)} }
