package job

import (
	"errors"
	"fmt"
	"math/big"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of a Spec. Sizes count one byte for the end of each string.
const (
	MaxTasks        = 100_000_000
	MaxAxes         = 32
	MaxValueBytes   = 64 << 20  // all listed values together
	MaxWordBytes    = 128 << 10 // one value, argument or variable: the most that Linux passes to a program
	MaxCommandBytes = 2 << 20   // a task's arguments and environment, with its values filled in
	MaxNameBytes    = 128
	MaxRetries      = 1000
)

// Last stands for the newest job wherever an ID or a name would do.
const Last = "last"

// Validate reports the first reason why s cannot be run. It takes time in
// proportion to the size of s, however many tasks that makes.
func (s *Spec) Validate() error {
	switch {
	case len(s.Args) == 0 || strings.TrimSpace(s.Args[0]) == "":
		return errors.New("the command is empty")
	case s.Program != "" && !path.IsAbs(s.Program):
		return fmt.Errorf("the program %.80q is not an absolute path", s.Program)
	case s.Retries > MaxRetries:
		return fmt.Errorf("%d retries are too many: the limit is %d", s.Retries, MaxRetries)
	case s.TimeLimit < 0:
		return fmt.Errorf("the time limit %v is negative", s.TimeLimit)
	}
	if err := validateName(s.Name); err != nil {
		return err
	}
	for _, variable := range s.Env {
		if strings.IndexByte(variable, '=') < 1 {
			return fmt.Errorf("the environment variable %.80q is not of the form NAME=VALUE", variable)
		}
	}
	longest, err := validateAxes(s.Axes)
	if err != nil {
		return err
	}
	return s.validateCommand(longest)
}

func validateName(name string) error {
	switch {
	case name == Last:
		return fmt.Errorf("a job cannot be named %q, which always means the newest job", Last)
	case len(name) > MaxNameBytes:
		return fmt.Errorf("the job's name has %d bytes: the limit is %d", len(name), MaxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("the job's name %q is not printable text", name)
	}
	return nil
}

// measure checks that each word can be passed to a program, and returns the size
// of them all and of the longest.
func measure(kind string, words []string) (size, longest int, err error) {
	for _, word := range words {
		if strings.IndexByte(word, 0) >= 0 {
			return 0, 0, fmt.Errorf("the %s %.40q holds a NUL byte, which no program can be given", kind, word)
		}
		if len(word) >= MaxWordBytes {
			return 0, 0, fmt.Errorf("the %s that starts %.40q has %d bytes: the limit is %d", kind, word, len(word), MaxWordBytes-1)
		}
		size, longest = size+len(word)+1, max(longest, len(word)+1)
	}
	return size, longest, nil
}

// validateAxes returns the size of each axis's longest value.
func validateAxes(axes []Axis) ([]int, error) {
	if len(axes) > MaxAxes {
		return nil, fmt.Errorf("%d groups of values are too many: the limit is %d", len(axes), MaxAxes)
	}
	longest := make([]int, len(axes))
	tasks, bytes := int64(1), 0
	for k, axis := range axes {
		if axis.Len() <= 0 {
			return nil, fmt.Errorf("group %d has no values", k+1)
		}
		if tasks *= int64(axis.Len()); tasks > MaxTasks {
			return nil, fmt.Errorf("the values make more than %d tasks, the limit for one job: split it", MaxTasks)
		}
		if axis.List == nil {
			last := big.NewInt(int64(axis.Count) - 1)
			if last.Mul(last, big.NewInt(axis.Step)).Add(last, big.NewInt(axis.First)); !last.IsInt64() {
				return nil, fmt.Errorf("group %d ends at %v, which does not fit in 64 bits", k+1, last)
			}
			longest[k] = len("-9223372036854775808") + 1
			continue
		}
		size, long, err := measure("value", axis.List)
		if err != nil {
			return nil, err
		}
		if bytes += size; bytes > MaxValueBytes {
			return nil, fmt.Errorf("the values take more than %d MiB, the limit for one job: split it", MaxValueBytes>>20)
		}
		longest[k] = long
	}
	return longest, nil
}

func (s *Spec) validateCommand(longest []int) error {
	tooLong := fmt.Errorf("a task's arguments and environment would take more than the limit of %d MiB", MaxCommandBytes>>20)
	size, _, err := measure("argument or variable", slices.Concat(s.Args, s.Env, []string{s.Program, s.Path}))
	if err != nil {
		return err
	}
	if size > MaxCommandBytes {
		return tooLong
	}
	for _, arg := range NewTemplate(s).args {
		for _, h := range arg.holes {
			if h.axis > len(s.Axes) {
				return fmt.Errorf("%s stands for group %d, but the values end with group %d; if the braces are the program's own, pass that text as a value or with --env",
					h.text, h.axis, len(s.Axes))
			}
			if h.quoting == verbatim {
				return fmt.Errorf("%s stands in a here-document whose delimiter is quoted, where the shell expands nothing: unquote the delimiter", h.text)
			}
			for k, n := range longest {
				if h.axis == 0 || h.axis == k+1 {
					size += n
				}
			}
			if size > MaxCommandBytes {
				return tooLong
			}
		}
	}
	return nil
}
