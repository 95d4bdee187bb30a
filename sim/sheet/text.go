// Package sheet reads text files and tables as editors and spreadsheets save them.
// Of Grove's packages, it imports only balancer/lazy.
package sheet

import (
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLong means that a text is over its limit.
var ErrTooLong = errors.New("the text is too long")

// Text reads up to limit bytes, and ends each line with "\n". Other bytes are
// untouched, unless a byte order mark says that they are UTF-16.
func Text(r io.Reader, limit int64) (string, error) {
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return "", err
	}
	if size > limit {
		return "", ErrTooLong
	}
	return strings.ReplaceAll(strings.ReplaceAll(text.String(), "\r\n", "\n"), "\r", "\n"), nil
}
