// Package console shares stdout and stderr among tasks' output, Grove's own notes
// and a progress bar, so that none garbles another. It may import node/api.
package console

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/term"
)

// Console is for one goroutine. One buffer serves both streams, so what is written
// keeps its order when they lead to the same place.
type Console struct {
	Stdout, Stderr io.Writer // for tasks' output; buffered until Flush

	out, err *os.File
	buffer   *bufio.Writer
	target   *os.File // of what is in the buffer
	shared   bool     // both streams lead to the same place
	piped    bool     // another program reads stdout
	midLine  bool     // what stderr leads to ends without a newline
	canDraw  bool
	drawn    bool
}

// New returns a Console that writes to stdout and stderr.
func New(stdout, stderr *os.File) *Console {
	c := &Console{out: stdout, err: stderr, target: stdout, buffer: bufio.NewWriterSize(stdout, 64<<10)}
	c.Stdout, c.Stderr = stream{c, stdout}, stream{c, stderr}
	c.canDraw = term.IsTerminal(int(stderr.Fd())) && os.Getenv("TERM") != "dumb"
	if out, err := stdout.Stat(); err == nil {
		c.piped = out.Mode()&fs.ModeNamedPipe != 0
		other, err := stderr.Stat()
		c.shared = err == nil && os.SameFile(out, other)
	}
	return c
}

type stream struct {
	*Console
	file *os.File
}

func (s stream) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	s.Erase()
	if s.target != s.file {
		if err := s.Flush(); err != nil {
			return 0, err
		}
		s.target = s.file
		s.buffer.Reset(s.file)
	}
	if s.file == s.err || s.shared {
		s.midLine = p[len(p)-1] != '\n'
	} else if s.piped {
		s.canDraw = false // the reader may now write to the terminal at any moment
	}
	return s.buffer.Write(p)
}

// Flush writes out what is buffered.
func (c *Console) Flush() error { return c.buffer.Flush() }

// Notef writes Grove's own words to stderr, on lines of their own.
func (c *Console) Notef(format string, args ...any) {
	_ = c.Flush() // the buffer keeps its error for the next write
	c.Erase()
	if c.midLine {
		format, c.midLine = "\n"+format, false
	}
	_, _ = fmt.Fprintf(c.err, format+"\n", args...)
}

// Draw shows the bar, if stderr is a terminal with an empty line for it.
func (c *Console) Draw(bar *Bar) {
	if !c.canDraw || c.Flush() != nil || c.midLine || !inForeground(c.err) {
		return
	}
	width, _, err := term.GetSize(int(c.err.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	// The last column stays empty because some terminals wrap on filling it.
	_, _ = c.err.WriteString("\r" + bar.Line(width-1) + eraseRest)
	c.drawn = true
}

const eraseRest = "\x1b[K"

// Erase takes the bar away until the next Draw.
func (c *Console) Erase() {
	if c.drawn {
		_, _ = c.err.WriteString("\r" + eraseRest)
		c.drawn = false
	}
}

// ReaderGone returns a channel that closes once stdout is a pipe that nobody reads,
// whether or not anything is being written.
func (c *Console) ReaderGone() <-chan struct{} {
	gone := make(chan struct{})
	if c.piped {
		go func() {
			if awaitBrokenPipe(c.out) {
				close(gone)
			}
		}()
	}
	return gone
}
