package job

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/grovegrid/grove/balancer"
)

// The limits of a Spec. Sizes count one byte for the end of each string.
const (
	MaxTasks                       = 100_000_000
	MaxAxes                        = 32
	MaxValueBytes                  = 64 << 20  // all listed values together
	MaxWordBytes                   = 128 << 10 // one value, argument or variable: the most that Linux passes to a program
	MaxCommandBytes                = 2 << 20   // a task's arguments and environment, with its values filled in
	MaxNameBytes                   = 128
	MaxRetries                     = 1000
	MaxColumns                     = 1024 // of all tables together
	MaxColumnBytes                 = 256  // a column's name
	MaxRanks                       = 4096
	MaxPriority                    = 1_000_000 // and as far below 0
	MaxVerify                      = 9
	MaxAfter                       = 256
	MaxCPUs                        = 4096
	MaxGPUs                        = 64
	MaxLabels                      = 64 // that a job requires, or a node is given
	MaxLabelBytes                  = 256
	MaxPaths                       = 256 // in each of Needs.Paths, Delivery.Inputs and Delivery.Outputs
	MaxPathBytes                   = 4096
	MaxSize         balancer.Bytes = 1 << 50 // of memory, or of some input
)

// Last stands for the newest job wherever an ID or a name would do.
const Last = "last"

// Validate reports the first reason why s cannot be run. It takes time in
// proportion to the size of s, however many tasks that makes.
func (s *Spec) Validate() error {
	switch {
	case len(s.Args) == 0 || strings.TrimSpace(s.Args[0]) == "":
		return errors.New("the command is empty")
	case s.Program != "" && !path.IsAbs(s.Program) && !strings.HasPrefix(s.Program, "./"):
		return fmt.Errorf("the program %.80q is not an absolute path, nor one that starts with ./", s.Program)
	case s.Retries > MaxRetries:
		return fmt.Errorf("%d retries are too many: the limit is %d", s.Retries, MaxRetries)
	case s.TimeLimit < 0:
		return fmt.Errorf("the time limit %v is negative", s.TimeLimit)
	case s.Ranks > MaxRanks:
		return fmt.Errorf("%d ranks are too many: the limit is %d", s.Ranks, MaxRanks)
	case s.Priority > MaxPriority || s.Priority < -MaxPriority:
		return fmt.Errorf("the priority %d is out of range: use one from -%d to %[2]d", s.Priority, MaxPriority)
	case s.Verify > MaxVerify:
		return fmt.Errorf("%d nodes are too many to verify a result: the limit is %d", s.Verify, MaxVerify)
	case s.Verified() && s.Checkpoint != "":
		return errors.New("a job cannot be both verified and checkpointed: a checkpoint would carry one node's word to the next; leave out --verify or --checkpoint")
	case s.Ranks > 0 && (s.Verified() || s.Checkpoint != ""):
		return errors.New("a job with ranks can be neither verified nor checkpointed: leave out --verify and --checkpoint")
	case s.Checkpoint != "" && (!fs.ValidPath(s.Checkpoint) || s.Checkpoint == "." || !printable(s.Checkpoint) || len(s.Checkpoint) > MaxPathBytes):
		return fmt.Errorf("the checkpoint folder %.80q must be a relative path inside the task's own folder, such as state", s.Checkpoint)
	case len(s.After) > MaxAfter:
		return fmt.Errorf("%d jobs are too many to come after: the limit is %d", len(s.After), MaxAfter)
	case slices.Contains(s.After, ""):
		return errors.New("a job to come after has no ID")
	}
	if err := validateName(s.Name); err != nil {
		return err
	}
	for _, variable := range s.Env {
		if strings.IndexByte(variable, '=') < 1 {
			return fmt.Errorf("the environment variable %.80q is not of the form NAME=VALUE", variable)
		}
	}
	longest, err := validateAxes(s.Axes, s.Gang())
	if err != nil {
		return err
	}
	if err := cmp.Or(s.Needs.validate(), s.validateModule(), s.Inputs.validate(s.Total()), s.Delivery.validate()); err != nil {
		return err
	}
	return s.validateCommand(longest)
}

func validateName(name string) error {
	switch {
	case name == Last:
		return fmt.Errorf("a job cannot be named %q, which always means the newest job: choose another name", Last)
	case len(name) > MaxNameBytes:
		return fmt.Errorf("the job's name has %d bytes: the limit is %d", len(name), MaxNameBytes)
	case !printable(name):
		return fmt.Errorf("the job's name %q is not printable text", name)
	}
	return nil
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// measure checks that each word can be passed to a program, and returns the size of them all.
func measure(kind string, words []string) (size int, err error) {
	for _, word := range words {
		if strings.IndexByte(word, 0) >= 0 {
			return 0, fmt.Errorf("the %s %.40q holds a NUL byte, which no program can be given", kind, word)
		}
		if len(word) >= MaxWordBytes {
			return 0, fmt.Errorf("the %s that starts %.40q has %d bytes: the limit is %d", kind, word, len(word), MaxWordBytes-1)
		}
		size += len(word) + 1
	}
	return size, nil
}

// validateAxes returns the greatest size of each of a task's values.
func validateAxes(axes []Axis, gang int) ([]int, error) {
	if len(axes) > MaxAxes {
		return nil, fmt.Errorf("%d groups of values are too many: the limit is %d", len(axes), MaxAxes)
	}
	var longest []int
	tasks, bytes, columns := int64(gang), 0, 0
	for k, axis := range axes {
		if columns += len(axis.Columns); columns > MaxColumns {
			return nil, fmt.Errorf("%d columns are too many: the limit is %d", columns, MaxColumns)
		}
		if err := axis.validateColumns(); err != nil {
			return nil, fmt.Errorf("group %d: %w", k+1, err)
		}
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
			longest = append(longest, len("-9223372036854775808")+1)
			continue
		}
		size, err := measure("value", axis.List)
		if err != nil {
			return nil, err
		}
		if bytes += size; bytes > MaxValueBytes {
			return nil, fmt.Errorf("the values take more than %d MiB, the limit for one job: split it", MaxValueBytes>>20)
		}
		cells := make([]int, axis.width())
		for at, value := range axis.List {
			cells[at%len(cells)] = max(cells[at%len(cells)], len(value)+1)
		}
		longest = append(longest, cells...)
	}
	return longest, nil
}

func (a Axis) validateColumns() error {
	if len(a.Columns) > 0 && (a.List == nil || len(a.List)%len(a.Columns) != 0) {
		return fmt.Errorf("%d values do not fill rows of %d columns", len(a.List), len(a.Columns))
	}
	for _, name := range a.Columns {
		if len(name) > MaxColumnBytes {
			return fmt.Errorf("the column's name that starts %.40q has %d bytes: the limit is %d", name, len(name), MaxColumnBytes)
		}
	}
	return nil
}

func (s *Spec) validateCommand(longest []int) error {
	tooLong := fmt.Errorf("a task's arguments and environment would take more than the limit of %d MiB", MaxCommandBytes>>20)
	size, err := measure("argument or variable", slices.Concat(s.Args, s.Env, []string{s.Program, s.Path}))
	if err != nil {
		return err
	}
	if size > MaxCommandBytes {
		return tooLong
	}
	t := NewTemplate(s)
	if t.shell && t.appended && !t.takesArguments(strings.Join(s.Args, " ")) {
		return errors.New("a value at the end of this shell line would not be an argument: write {} where it belongs")
	}
	patterns := t.args
	for _, text := range slices.Concat(s.Delivery.Inputs, s.Delivery.Outputs) {
		patterns = append(patterns, t.parseArgument(text))
	}
	for _, word := range t.strays {
		if err := t.columns.checkStray(word); err != nil {
			return err
		}
	}
	if err := t.checkUnusedTable(patterns); err != nil {
		return err
	}
	for _, p := range patterns {
		for _, h := range p.holes {
			switch {
			case h.value > len(longest):
				what := "group"
				if len(t.columns.list) > 0 {
					what = "value"
				}
				return fmt.Errorf("%s stands for %s %d, but the values end with %[2]s %[4]d; %s", h.text, what, h.value, len(longest), ownBraces)
			case h.quoting == verbatim:
				return fmt.Errorf("%s stands in a here-document whose delimiter is quoted, where the shell expands nothing: unquote the delimiter", h.text)
			case h.value > 0:
				size += longest[h.value-1]
			case h.edit != "#":
				for _, n := range longest {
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

const ownBraces = "if the braces are the program's own, pass that text as a value or with --env"
