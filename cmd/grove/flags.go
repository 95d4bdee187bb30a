package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/grovegrid/grove/balancer/lazy"
)

// A flagValue is a flag whose errors say what to write instead.
type flagValue struct {
	operand string // in the help
	initial string // the default, in the help
	set     func(string) error
}

func (v flagValue) Type() string          { return v.operand }
func (v flagValue) String() string        { return v.initial }
func (v flagValue) Set(text string) error { return v.set(text) }

// textFlag refuses an empty value, which is usually a shell variable that was not set.
func textFlag(p *string, operand string) flagValue {
	return flagValue{operand: operand, set: func(text string) error {
		if *p = text; text == "" {
			return errors.New("the value is empty")
		}
		return nil
	}}
}

// countFlag takes a whole number from least to most. Its default is *p.
func countFlag[N int | int32 | uint32](p *N, least, most int) flagValue {
	return flagValue{operand: "N", initial: fmt.Sprint(*p), set: func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return fmt.Errorf("use a whole number from %d to %d", least, most)
		}
		*p = N(n)
		return nil
	}}
}

// listFlag may be repeated. Commas do not split it, as paths and names may have them.
func listFlag[S ~string](p *[]S, operand string) flagValue {
	return flagValue{operand: operand, set: func(text string) error {
		*p = append(*p, S(text))
		return textFlag(new(string), operand).set(text)
	}}
}

func durationFlag(p *time.Duration) flagValue {
	return flagValue{operand: "DURATION", set: func(text string) (err error) {
		*p, err = parseDuration(text)
		return err
	}}
}

var daysPattern = lazy.Regexp(`^(\d{1,5})d(\d.*)?$`)

// parseDuration takes Go's durations, and whole days before them.
func parseDuration(text string) (time.Duration, error) {
	if m := daysPattern().FindStringSubmatch(text); m != nil {
		days, _ := strconv.Atoi(m[1]) // the pattern admits only small numbers
		text = fmt.Sprintf("%dh%s", 24*days, m[2])
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("use a duration above zero, with its unit, such as 90s, 15m, 1h30m or 7d")
	}
	return d, nil
}
