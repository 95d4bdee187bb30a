// Package trace reads measurements of real systems: job logs in Standard Workload
// Format, delay matrices, delay and CPU series, and session logs. Any of them may be
// gzipped. An error names the file and the line. It may import sim/sheet.
package trace

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	table "github.com/grovegrid/grove/sim/sheet"
)

// The limits of a trace.
const (
	MaxBytes = 256 << 20 // after decompression
	// MaxTime leaves room for Unix times, and for the sum of two in a time.Duration.
	MaxTime = 4e9 * time.Second
)

// read parses the text of the file at path. An error of parse starts with "line N: ".
func read[T any](path string, parse func(text string) (T, error)) (T, error) {
	var none T
	text, err := readText(path)
	if err != nil {
		return none, fmt.Errorf("cannot read the trace %s: %w", path, err)
	}
	parsed, err := parse(text)
	if err != nil {
		return none, fmt.Errorf("%s %w", path, err)
	}
	return parsed, nil
}

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	buffered := bufio.NewReader(f)
	var r io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if r, err = gzip.NewReader(r); err != nil {
			return "", err
		}
	}
	text, err := table.Text(r, MaxBytes)
	if errors.Is(err, table.ErrTooLong) {
		return "", fmt.Errorf("it holds over %d MiB of text: cut out the part that you need", MaxBytes>>20)
	}
	return text, err
}

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

func seconds(s float64) time.Duration {
	return time.Duration(s * 1e9).Round(time.Microsecond)
}
