package demo

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// A style is the parameter of an ANSI escape.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// page writes the demo. On a terminal it has colour, and pictures that move.
type page struct {
	out          *os.File
	colour, live bool
	draft        int   // lines that the next write replaces
	err          error // of the first write that failed
}

func newPage(out *os.File) *page {
	const leastWidth, leastHeight = 80, 12 // or a picture would wrap or scroll, and could not be redrawn
	width, height, err := term.GetSize(int(out.Fd()))
	terminal := err == nil && os.Getenv("TERM") != "dumb"
	return &page{out: out, colour: terminal && os.Getenv("NO_COLOR") == "", live: terminal && width >= leastWidth && height >= leastHeight}
}

func (p *page) paint(s style, text string) string {
	if !p.colour || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// lines replaces the draft, if there is one.
func (p *page) lines(lines ...string) {
	text := strings.Join(lines, "\n") + "\n"
	if p.draft > 0 {
		text = fmt.Sprintf("\x1b[%dF", p.draft) + strings.ReplaceAll(text, "\n", "\x1b[K\n")
	}
	if p.draft = 0; p.err == nil {
		_, p.err = p.out.WriteString(text)
	}
}

// sketch shows lines until the next write, on a terminal only.
func (p *page) sketch(lines []string) {
	if p.live {
		p.lines(lines...)
		p.draft = len(lines)
	}
}

// heading and say take a format.
func (p *page) heading(format string, args ...any) {
	p.lines(p.paint(bold, fmt.Sprintf(format, args...)))
}

// say writes an indented paragraph, and an empty line after it.
func (p *page) say(format string, args ...any) {
	p.lines("   "+strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n   "), "")
}
