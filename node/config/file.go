package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// FileVariable is the environment variable that names the file of settings.
const FileVariable = "GROVE_CONFIG"

const maxFileBytes = 1 << 20

func (n *Node) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return fmt.Errorf("cannot read the settings: %w", err)
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("%s is over %d MiB, too large for a file of settings", path, maxFileBytes>>20)
	}
	if line, err := n.parse(text, filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s line %d: %w", path, line, err)
	}
	return nil
}

// parse applies the settings in a TOML document, or returns the line of the first
// bad one. Decoding checks the syntax but forgets lines, hence the second pass.
func (n *Node) parse(text []byte, dir string) (line int, err error) {
	if err := toml.Unmarshal(text, &struct{}{}); err != nil {
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = decode.Position()
		}
		return max(line, 1), fmt.Errorf(`%w; write each setting once, as in name = "text"`, err)
	}
	var parser unstable.Parser
	parser.Reset(text)
	var table []string
	for parser.NextExpression() {
		entry := parser.Expression()
		var parts []string
		for key := entry.Key(); key.Next(); {
			parts = append(parts, string(key.Node().Data))
			line = 1 + bytes.Count(text[:key.Node().Raw.Offset], []byte("\n"))
		}
		if entry.Kind != unstable.KeyValue {
			if table = parts; entry.Kind != unstable.Table || !slices.Equal(table, []string{learnersTable}) {
				return line, fmt.Errorf("unknown section %q: the only one is [%s]", strings.Join(parts, "."), learnersTable)
			}
			continue
		}
		key := Key(strings.Join(slices.Concat(table, parts), "."))
		if !slices.Contains(Keys, key) && !slices.Contains(learnerKeys, key) {
			return line, fmt.Errorf("unknown key %q: the keys are %v and, below them, %v", key, Keys, learnerKeys)
		}
		if items := entry.Value().Children(); key.list() && entry.Value().Kind == unstable.Array && !items.Next() {
			if key == "gpu" {
				n.GPUs = []GPU{}
			}
			continue
		}
		value, err := flagText(entry.Value(), key.list())
		if err == nil {
			err = n.set(key, value, dir)
		}
		if err != nil {
			return line, fmt.Errorf("%s: %w", key, err)
		}
	}
	return line, parser.Error()
}

// flagText spells a value as a flag would, so that one set of checks serves both.
func flagText(value *unstable.Node, list bool) (string, error) {
	switch {
	case value.Kind == unstable.Array && list:
		var items []string
		for item := value.Children(); item.Next(); {
			text, err := flagText(item.Node(), false)
			if err != nil {
				return "", err
			}
			items = append(items, text)
		}
		return strings.Join(items, nextItem), nil
	case value.Kind == unstable.Array, value.Kind == unstable.InlineTable:
		return "", errors.New("expected a single value")
	}
	return string(value.Data), nil
}
