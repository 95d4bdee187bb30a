package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// A position is a line of a scenario file.
type position struct {
	file string
	line int
}

func (p position) errorf(format string, args ...any) error {
	return fmt.Errorf("%s line %d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

// A document keeps the first mistake found in a file. Readers carry on after it with
// defaults, so that they need not check every value.
type document struct {
	source
	breaks []int // the offsets of line ends
	err    error
}

type form int

const (
	scalarForm form = iota
	listForm
	tableForm
)

// A value is a part of a TOML document that remembers its line, which decoding into a
// struct would forget.
type value struct {
	position
	doc    *document
	key    string
	form   form
	scalar string
	items  []*value // of a list or a table
	byKey  map[string]*value
}

func parseDocument(src source) *value {
	doc := &document{source: src}
	root := &value{position: position{src.name, 1}, doc: doc, form: tableForm}
	if err := toml.Unmarshal(src.data, &struct{}{}); err != nil {
		at := root.position
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			at.line, _ = decode.Position()
		}
		doc.err = at.errorf(`%s; write each key once, and quote a value that has a unit, as in rtt = "20ms"`, strings.TrimPrefix(err.Error(), "toml: "))
		return root
	}
	for offset, b := range src.data {
		if b == '\n' {
			doc.breaks = append(doc.breaks, offset)
		}
	}
	var parser unstable.Parser
	parser.Reset(src.data)
	for section := root; parser.NextExpression(); {
		switch entry := parser.Expression(); entry.Kind {
		case unstable.KeyValue:
			section.descend(entry).fill(entry.Value())
		case unstable.Table:
			section = root.descend(entry)
		case unstable.ArrayTable:
			list := root.descend(entry)
			list.form = listForm
			section = list.add(list.key, doc.line(entry))
		}
	}
	return root
}

// line returns the line of an entry's key.
func (d *document) line(entry *unstable.Node) int {
	key := entry.Key()
	key.Next()
	before, _ := slices.BinarySearch(d.breaks, int(key.Node().Raw.Offset))
	return before + 1
}

func (v *value) add(key string, line int) *value {
	item := &value{position: position{v.file, line}, doc: v.doc, key: key, form: tableForm}
	v.items = append(v.items, item)
	return item
}

// descend returns the value at an entry's dotted key, making tables on the way.
func (v *value) descend(entry *unstable.Node) *value {
	for parts := entry.Key(); parts.Next(); {
		if v.form == listForm && len(v.items) > 0 {
			v = v.items[len(v.items)-1]
		}
		key := string(parts.Node().Data)
		if v.byKey == nil {
			v.byKey = map[string]*value{}
		}
		if v.byKey[key] == nil {
			v.byKey[key] = v.add(key, v.doc.line(entry))
		}
		v = v.byKey[key]
	}
	return v
}

func (v *value) fill(node *unstable.Node) {
	switch node.Kind {
	case unstable.Array:
		v.form = listForm
		for items := node.Children(); items.Next(); {
			v.add(v.key, v.line).fill(items.Node())
		}
	case unstable.InlineTable:
		for entries := node.Children(); entries.Next(); {
			v.descend(entries.Node()).fill(entries.Node().Value())
		}
	default:
		v.form, v.scalar = scalarForm, string(node.Data)
	}
}
