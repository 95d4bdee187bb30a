package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer/lazy"
)

const (
	minutesInDay  = 24 * 60
	minutesInWeek = 7 * minutesInDay
	maxHoursBytes = 1000
	hoursExample  = `"Mon-Fri 19:00-07:00, Sat, Sun"`
)

// Hours is the times of the week at which a node runs guests. The zero value is always.
type Hours struct {
	text  string
	spans []span
}

// span is in minutes, from the start of Sunday. It may run past the end of the week.
type span struct{ start, length int }

var (
	dashes       = lazy.Regexp(`\s*[-–—]\s*`)
	timesPattern = lazy.Regexp(`^(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)$`)
)

// ParseHours reads "always", or a list with commas. An item is days, a range of times,
// or days and then a range. A range that passes midnight belongs to the day on which it starts.
func ParseHours(text string) (Hours, error) {
	if len(text) > maxHoursBytes {
		return Hours{}, fmt.Errorf("the hours take %d bytes: the limit is %d", len(text), maxHoursBytes)
	}
	h := Hours{text: strings.Join(strings.Fields(text), " ")}
	if strings.EqualFold(h.text, "always") {
		return Hours{}, nil
	}
	var named, whole string // the last items with days, and with only days
	for _, item := range strings.FieldsFunc(h.text, func(r rune) bool { return r == ',' || r == ';' }) {
		item = strings.TrimSpace(item)
		days, times, err := parseHoursItem(item)
		switch {
		case item == "":
			continue
		case err != nil:
			return Hours{}, fmt.Errorf("%w; write hours as in %s", err, hoursExample)
		case days == nil && named != "":
			return Hours{}, fmt.Errorf("%q may be for every day, or for the days of %q: name its days, as in Mon-Sun %[1]s", item, named)
		case times != nil && whole != "":
			return Hours{}, fmt.Errorf("%q may be whole days, or share the times of %q: put whole days last, or leave out the comma between days that share times", whole, item)
		case days == nil:
			days = []int{0, 1, 2, 3, 4, 5, 6}
		case times == nil:
			named, whole, times = item, item, &span{0, minutesInDay}
		default:
			named = item
		}
		for _, day := range days {
			h.spans = append(h.spans, span{day*minutesInDay + times.start, times.length})
		}
	}
	if h.spans == nil {
		return Hours{}, errors.New("no hours are named: write always, or hours as in " + hoursExample)
	}
	return h, nil
}

func parseHoursItem(item string) (days []int, times *span, err error) {
	for word := range strings.FieldsSeq(dashes().ReplaceAllString(item, "-")) {
		if times != nil {
			return nil, nil, fmt.Errorf("%q follows a range of times without a comma", word)
		}
		if word[0] >= '0' && word[0] <= '9' {
			if times, err = parseTimes(word); err != nil {
				return nil, nil, err
			}
			continue
		}
		from, to, ranged := strings.Cut(word, "-")
		if !ranged {
			to = from
		}
		first, last := parseDay(from), parseDay(to)
		if first < 0 || last < 0 {
			return nil, nil, fmt.Errorf("%q is neither a day nor a range of days", word)
		}
		for k := range (last-first+7)%7 + 1 {
			days = append(days, (first+k)%7)
		}
	}
	return days, times, nil
}

// parseDay takes three or more letters of a day's English name, or returns -1.
func parseDay(word string) int {
	for day := range 7 {
		if len(word) >= 3 && strings.HasPrefix(strings.ToLower(time.Weekday(day).String()), strings.ToLower(word)) {
			return day
		}
	}
	return -1
}

func parseTimes(word string) (*span, error) {
	var ends [2]int
	m := timesPattern().FindStringSubmatch(word)
	for k := 0; m != nil && k < len(ends); k++ {
		hour, _ := strconv.Atoi(m[1+2*k]) // the pattern admits only digits
		minute, _ := strconv.Atoi(m[2+2*k])
		ends[k] = 60*hour + minute
	}
	s := &span{ends[0], ends[1] - ends[0]}
	switch {
	case m == nil || ends[0] >= minutesInDay || ends[1] > minutesInDay:
		return nil, fmt.Errorf("%q is not a range of times on the 24-hour clock", word)
	case s.length == 0:
		return nil, fmt.Errorf("%q ends when it starts, and a whole day is 00:00-24:00", word)
	case s.length < 0:
		s.length += minutesInDay
	}
	return s, nil
}

// Include reports whether a clock that shows t is within the hours. Only what it
// shows counts, so a night on which clocks change is an hour longer or shorter.
func (h Hours) Include(t time.Time) bool {
	minute := int(t.Weekday())*minutesInDay + 60*t.Hour() + t.Minute()
	return h.spans == nil || slices.ContainsFunc(h.spans, func(s span) bool { return (minute-s.start+minutesInWeek)%minutesInWeek < s.length })
}

// String returns text that ParseHours reads as h.
func (h Hours) String() string {
	if h.spans == nil {
		return "always"
	}
	return h.text
}

// MarshalText implements encoding.TextMarshaler.
func (h Hours) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hours) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHours(string(text))
	return err
}
