package request

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/cmd/grove/internal/table"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/sheet"
)

// Source is a flag that gives one group of values.
type Source func(stdin io.Reader) (job.Axis, error)

var arrayPattern = lazy.Regexp(`^(-?\d+)-(-?\d+)(?::(\d+))?$`)

// Array returns the source for --array A-B[:STEP].
func Array(text string) Source {
	return func(io.Reader) (job.Axis, error) {
		axis, err := parseArray(text)
		if err != nil {
			return axis, fmt.Errorf("--array %q: %w", text, err)
		}
		return axis, nil
	}
}

func parseArray(text string) (job.Axis, error) {
	m := arrayPattern().FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return job.Axis{}, errors.New("write FIRST-LAST or FIRST-LAST:STEP in whole numbers, as in 1-100 or 0-100:5")
	}
	numbers := [3]int64{2: 1}
	for k, digits := range m[1:] {
		if digits == "" {
			continue
		}
		var err error
		if numbers[k], err = strconv.ParseInt(digits, 10, 64); err != nil {
			return job.Axis{}, fmt.Errorf("%s does not fit in 64 bits: use smaller numbers, or give them with --lines", digits)
		}
	}
	return job.Numbers(numbers[0], numbers[1], numbers[2])
}

// Table returns the source for --table FILE, where - is standard input.
func Table(path string) Source {
	return func(in io.Reader) (job.Axis, error) { return table.Read(path, in) }
}

// Lines returns the source for --lines FILE, where - is standard input.
func Lines(path string) Source {
	return func(in io.Reader) (job.Axis, error) {
		name := "standard input"
		if path != "-" {
			f, err := os.Open(path)
			if err != nil {
				return job.Axis{}, fmt.Errorf("--lines: %w", err)
			}
			defer func() { _ = f.Close() }()
			in, name = f, path
		}
		values, err := readLines(in)
		if err != nil {
			return job.Axis{}, fmt.Errorf("--lines: %s: %w", name, err)
		}
		return job.Axis{List: values}, nil
	}
}

// readLines returns the lines that are not blank. Their bytes are untouched unless
// a byte order mark says that they are UTF-16.
func readLines(r io.Reader) ([]string, error) {
	text, err := sheet.Text(r, job.MaxValueBytes)
	if errors.Is(err, sheet.ErrTooLong) {
		err = fmt.Errorf("over %d MiB of values, the limit for one job: split it", job.MaxValueBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	var values []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSuffix(line, "\n")
		switch {
		case strings.IndexByte(line, 0) >= 0:
			return nil, fmt.Errorf("line %d holds a NUL byte: save the file as UTF-8 text with one value on each line", number)
		case len(line) >= job.MaxWordBytes:
			return nil, fmt.Errorf("line %d has %d bytes: the limit is %d", number, len(line), job.MaxWordBytes-1)
		case strings.Trim(line, " \t") != "":
			values = append(values, line)
		}
	}
	if values == nil {
		return nil, errors.New("no values: it has no lines, or only blank ones; put one value on each line")
	}
	return values, nil
}
