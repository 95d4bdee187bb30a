package scenario

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/grovegrid/grove/node/config"
)

type unit struct {
	name string
	size float64
}

// A quantity is what a key measures: its units, from small to large, and its limits.
type quantity struct {
	units       []unit
	least, most float64
	whole       bool
}

const (
	day     = 24 * time.Hour
	maxTime = 3650 * day
)

var (
	noUnit    = []unit{{"", 1}}
	timeUnits = []unit{{"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}, {"d", float64(day)}}
	sizeUnits = []unit{{"B", 1}, {"KB", 1e3}, {"kB", 1e3}, {"KiB", 1 << 10}, {"MB", 1e6}, {"MiB", 1 << 20}, {"GB", 1e9}, {"GiB", 1 << 30}, {"TB", 1e12}}
	rateUnits = []unit{
		{"kbit/s", 125}, {"kbit", 125}, {"kB/s", 1e3}, {"Mbit/s", 125e3}, {"Mbit", 125e3}, {"MB/s", 1e6},
		{"Gbit/s", 125e6}, {"Gbit", 125e6}, {"GB/s", 1e9}, {"Tbit", 125e9},
	}
	percentUnit = []unit{{"%", 0.01}}

	// Times are in nanoseconds, rates in bytes a second, and shares in parts of 1.
	times      = quantity{units: timeUnits, most: float64(maxTime)}
	spells     = quantity{units: timeUnits, least: 1e6, most: float64(365 * day)}
	works      = quantity{units: timeUnits, least: 1e3, most: float64(365 * day)}
	roundTrips = quantity{units: timeUnits, most: float64(time.Hour)}
	sizes      = quantity{units: sizeUnits, most: 1e12}
	memories   = quantity{units: sizeUnits, least: 1 << 20, most: 1e14}
	messages   = quantity{units: sizeUnits, most: 1e9}
	rates      = quantity{units: rateUnits, least: 125, most: 125e9}
	shares     = quantity{units: percentUnit, most: 1}
	losses     = quantity{units: percentUnit, most: 0.9}
	targets    = quantity{units: percentUnit, least: 0.001, most: 100}
	speeds     = quantity{units: noUnit, least: 0.01, most: 1000}
	factors    = quantity{units: noUnit, least: 0.0001, most: 10000}
	slotCounts = counts(0, config.MaxSlots)
)

func counts(least, most int) quantity {
	return quantity{units: noUnit, least: float64(least), most: float64(most), whole: true}
}

// respell turns other usual spellings of units into ours.
var respell = strings.NewReplacer("bps", "bit", "µs", "us", "μs", "us")

// parse reads a number and its unit, which zero does not need.
func (q quantity) parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	digits := strings.TrimRightFunc(text, func(r rune) bool { return unicode.IsLetter(r) || r == '%' || r == '/' })
	name := respell.Replace(text[len(digits):])
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	i := slices.IndexFunc(q.units, func(u unit) bool { return u.name == name })
	if err != nil || i < 0 && (n != 0 || name != "") {
		return 0, fmt.Errorf("cannot read %.40q: write %s", text, q.spelling())
	}
	if i >= 0 {
		n *= q.units[i].size
	}
	if !(n >= q.least && n <= q.most) {
		return 0, fmt.Errorf("%.40s is outside the limits, %s to %s", text, q.format(q.least), q.format(q.most))
	}
	if q.whole && n != math.Trunc(n) {
		return 0, fmt.Errorf("%.40s is not a whole number", text)
	}
	return n, nil
}

func (q quantity) spelling() string {
	var names []string
	for _, u := range q.units {
		names = append(names, u.name)
	}
	if names[0] == "" {
		return "a plain number"
	}
	return "a number and its unit (" + strings.Join(names, ", ") + ")"
}

func (q quantity) format(n float64) string {
	best := q.units[0]
	for _, u := range q.units {
		if u.size <= n {
			best = u
		}
	}
	return strconv.FormatFloat(n/best.size, 'f', -1, 32) + best.name
}
