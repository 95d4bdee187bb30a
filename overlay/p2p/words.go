package p2p

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/libp2p/go-libp2p/core/protocol"
)

// What nodes tell each other about reaching them is words, split by spaces, in a frame.
const maxWords = 4 << 10 // bytes

func say(w io.Writer, words ...string) error {
	text := []byte(strings.Join(words, " "))
	_, err := w.Write(append(frameHeader(text), text...))
	return err
}

// hear returns no fewer words than least.
func hear(r io.Reader, least int) ([]string, error) {
	text, err := readFrame(r, maxWords)
	if err != nil {
		return nil, err
	}
	words := strings.Fields(string(text))
	if len(words) < least {
		return nil, errors.New("the peer said too little")
	}
	return words, nil
}

// ask opens a stream, says some words and hears the answer. The stream is closed
// when ctx ends, unless keep is called before that.
func (l *link) ask(ctx context.Context, kind protocol.ID, least int, words ...string) (s bulkStream, answer []string, keep func() bool, err error) {
	opened, err := l.conn.open(ctx, kind)
	if err != nil {
		return s, nil, nil, err
	}
	s = bulkStream{opened}
	keep = closeWith(ctx, s)
	if err = say(s, words...); err == nil {
		answer, err = hear(s, least)
	}
	if err != nil {
		_ = s.Close()
	}
	return s, answer, keep, err
}
