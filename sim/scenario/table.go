package scenario

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func (v *value) failed() bool        { return v.doc.err != nil }
func (v *value) has(key string) bool { return v.byKey[key] != nil }

// where returns the line of a key, or that of its table if the key is absent.
func (v *value) where(key string) position {
	if v.has(key) {
		return v.byKey[key].position
	}
	return v.position
}

func (v *value) fail(key, format string, args ...any) {
	if !v.failed() {
		v.doc.err = v.where(key).errorf("%.64s: %w", key, fmt.Errorf(format, args...))
	}
}

func (v *value) allow(keys ...string) {
	for _, item := range v.items {
		if !slices.Contains(keys, item.key) {
			v.fail(item.key, "unknown key: the keys here are %s", strings.Join(keys, ", "))
		}
	}
}

func (v *value) require(key, example string) {
	if !v.has(key) {
		v.fail(key, "missing: add a line such as %s = %s", key, example)
	}
}

// forbid refuses keys that would have no effect, for the reason given.
func (v *value) forbid(reason string, keys ...string) {
	for _, key := range keys {
		if v.has(key) {
			v.fail(key, "has no effect %s: remove it", reason)
		}
	}
}

// table returns the section at key, which is empty if the file has none.
func (v *value) table(key string) *value {
	if t := v.byKey[key]; t != nil && t.form == tableForm {
		return t
	} else if t != nil {
		v.fail(key, "expected one section, headed with single brackets")
	}
	return &value{position: v.position, doc: v.doc, form: tableForm}
}

// each returns the items of the list at key. One item needs no list around it.
func (v *value) each(key string, want form, expected string) []*value {
	list := v.byKey[key]
	if list == nil {
		return nil
	}
	items := list.items
	if list.form != listForm {
		items = []*value{list}
	}
	if len(items) == 0 || slices.ContainsFunc(items, func(item *value) bool { return item.form != want }) {
		v.fail(key, "expected %s", expected)
		return nil
	}
	return items
}

func (v *value) tables(key string) []*value {
	return v.each(key, tableForm, "sections headed with double brackets")
}

func (v *value) texts(key string) []string {
	var texts []string
	for _, item := range v.each(key, scalarForm, `a list such as ["a", "b"]`) {
		texts = append(texts, item.scalar)
	}
	return texts
}

func (v *value) text(key, fallback string) string {
	item := v.byKey[key]
	if item == nil {
		return fallback
	}
	if item.form != scalarForm || strings.TrimSpace(item.scalar) == "" {
		v.fail(key, "expected a single value that is not empty")
		return fallback
	}
	return item.scalar
}

// word returns one of the options; the first is the default.
func (v *value) word(key string, options ...string) string {
	word := strings.ToLower(v.text(key, options[0]))
	if !slices.Contains(options, word) {
		v.fail(key, "%.40q is not one of %s", word, strings.Join(options, ", "))
		return options[0]
	}
	return word
}

func (v *value) amount(key string, fallback float64, q quantity) float64 {
	if !v.has(key) {
		return fallback
	}
	n, err := q.parse(v.text(key, ""))
	if err != nil {
		v.fail(key, "%w", err)
		return fallback
	}
	return n
}

func (v *value) whole(key string, fallback, least, most int) int {
	return int(v.amount(key, float64(fallback), counts(least, most)))
}

func (v *value) duration(key string, fallback time.Duration) time.Duration {
	return time.Duration(v.amount(key, float64(fallback), times))
}

func (v *value) distribution(key string, fallback distribution, q quantity) distribution {
	if !v.has(key) {
		return fallback
	}
	d, err := parseDistribution(v.text(key, ""), q)
	if err != nil {
		v.fail(key, "%w", err)
		return fallback
	}
	return d
}

// readTrace reads the file that key names. It reports whether there is a result.
func readTrace[T any](v *value, key, path string, read func(path string) (T, error)) (trace T, ok bool) {
	if v.failed() || !v.has(key) {
		return trace, false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(v.doc.dir, path)
	}
	trace, err := read(path)
	if err != nil {
		v.fail(key, "%w", err)
	}
	return trace, err == nil
}
