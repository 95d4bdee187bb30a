// Package show words and lays out what commands print: counts, durations, other
// people's text, and the listings. It may import node/api, node/catalog, node/job and sim/eval.
package show

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
)

// Harmless escapes whatever in s could move a terminal's cursor, change its state
// or reorder its text. Names and output from other nodes are untrusted.
func Harmless(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			quoted := strconv.QuoteToASCII(s[:size])
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// Clip makes s harmless and cuts it to at most n characters.
func Clip(s string, n int) string {
	runes := []rune(Harmless(s))
	if len(runes) <= n {
		return string(runes)
	}
	return string(runes[:n-1]) + "…"
}

var plainWord = lazy.Regexp(`^[\pL\pN_@%+=:,./{}#-]+$`)

// Words joins a command or a task's values as one would type them.
func Words(words []string) string {
	typed := make([]string, len(words))
	for k, word := range words {
		if typed[k] = word; !plainWord().MatchString(word) {
			typed[k] = job.ShellQuote(word)
		}
	}
	return strings.Join(typed, " ")
}

// Number writes n with its thousands apart.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Size writes a number of bytes.
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Count writes "1 task" or "1,000 tasks".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Duration writes d to the precision that a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0).Milliseconds())
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func seconds(s float64) string { return Duration(time.Duration(s * float64(time.Second))) }
