package console

import (
	"bytes"
	"io"
)

// Tagged returns a writer that starts every line with tag and a tab.
func Tagged(w io.Writer, tag string) io.Writer { return &tagger{w: w, tag: []byte(tag + "\t")} }

type tagger struct {
	w       io.Writer
	tag     []byte
	midLine bool
}

func (t *tagger) Write(p []byte) (written int, err error) {
	for line := range bytes.Lines(p) {
		if !t.midLine {
			if _, err := t.w.Write(t.tag); err != nil {
				return written, err
			}
		}
		n, err := t.w.Write(line)
		if written += n; err != nil {
			return written, err
		}
		t.midLine = line[len(line)-1] != '\n'
	}
	return written, nil
}
