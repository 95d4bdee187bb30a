package summary

import (
	"strings"

	"github.com/grovegrid/grove/cmd/grove/internal/show"
)

const (
	tailBytes = 4 << 10
	tailLines = 5
	lineWidth = 200
)

// Tail is a writer that keeps only the end of what it is given.
type Tail struct{ end []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.end = append(t.end, p[max(len(p)-tailBytes, 0):]...)
	t.end = t.end[max(len(t.end)-tailBytes, 0):]
	return len(p), nil
}

// Lines returns the last few lines that are not blank, safe to show on a terminal.
func (t *Tail) Lines() []string {
	var lines []string
	for line := range strings.FieldsFuncSeq(string(t.end), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	lines = lines[max(len(lines)-tailLines, 0):]
	for k, line := range lines {
		lines[k] = show.Clip(strings.ReplaceAll(line, "\t", "    "), lineWidth)
	}
	return lines
}
