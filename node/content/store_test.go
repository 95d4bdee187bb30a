package content

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/grovegrid/grove/node/catalog"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(texts ...string) (contents []catalog.Content) {
	for _, text := range texts {
		contents = append(contents, catalog.Content{Hash: sha256.Sum256([]byte(text)), Size: int64(len(text))})
	}
	return contents
}

func large(letter string) string { return strings.Repeat(letter, largeBytes) }

func open(t *testing.T, dir string, limit int64) *Store {
	s, err := Open(dir, limit, func(int64) error { return nil })
	must(t, err)
	return s
}

func put(t *testing.T, h *Hold, texts ...string) *Hold {
	t.Helper()
	in := h.Intake()
	for k, c := range named(texts...) {
		must(t, in.Put(c, strings.NewReader(texts[k])))
	}
	must(t, in.Close())
	return h
}

// has wants the store to give exactly those of some texts whose first letters are in want.
func has(t *testing.T, s *Store, want string, texts ...string) {
	t.Helper()
	var got string
	for k, c := range named(texts...) {
		if data, err := s.ReadAll(c.Hash, c.Size); err == nil && string(data) == texts[k] {
			got += texts[k][:1]
		} else if !errors.Is(err, ErrMissing) {
			t.Fatalf("%.5s: %v", texts[k], err)
		}
	}
	if got != want {
		t.Fatalf("the store has %q, want %q", got, want)
	}
}

func TestTheLeastRecentlyUsedGoesUnlessItIsHeldOrKept(t *testing.T) {
	dir := t.TempDir()
	s, all := open(t, dir, 3*largeBytes), []string{large("a"), large("b"), large("c"), large("d"), large("k"), "small"}
	must(t, put(t, s.Keep("job"), all[4:]...).Save())
	put(t, s.Hold(), all[0])
	put(t, s.Hold(), all[1]).Release()
	put(t, s.Hold(), all[2]).Release()
	used := s.Hold()
	used.Add(named(all[1]))
	used.Release()
	put(t, s.Hold(), all[3]).Release()
	has(t, s, "abdks", all...)

	s = open(t, dir, 0)
	has(t, s, "ks", all...)
	s.Keep("job").Release()
	if left, err := os.ReadDir(s.dir); err != nil || len(left) > 0 || s.cached != 0 {
		t.Errorf("left %v, %d bytes: %v", left, s.cached, err)
	}
}

func TestContentThatArrivedTwiceOutlivesEitherCopy(t *testing.T) {
	for _, released := range []string{"one", "two"} {
		dir, texts := t.TempDir(), []string{"small", large("l")}
		s := open(t, dir, 0)
		must(t, put(t, s.Keep("one"), texts...).Save())
		must(t, put(t, s.Keep("two"), texts...).Save())
		open(t, dir, 0).Keep(released).Release()
		has(t, open(t, dir, 0), "sl", texts...)
	}
}

func TestWrongContentIsNotKept(t *testing.T) {
	s := open(t, t.TempDir(), 1<<30)
	for _, text := range []string{"small", large("l")} {
		in, c := s.Hold().Intake(), named(text)
		in.Claim(c)
		if err := in.Put(c[0], strings.NewReader(strings.ToUpper(text))); !errors.Is(err, ErrMismatch) || in.Offset(c[0].Hash) != 0 {
			t.Error(err)
		}
		must(t, in.Close())
		has(t, s, "", text)
	}
}

func TestWhatAPowerCutSpoiledIsFoundAfterARestart(t *testing.T) {
	dir, texts := t.TempDir(), []string{"first", "second", large("l"), "third"}
	s := open(t, dir, 1<<30)
	put(t, put(t, s.Hold(), texts[:3]...), texts[3])
	for _, c := range named(texts[1:]...) {
		p := s.place(c.Hash)
		f, err := os.OpenFile(s.path(p.file.name), os.O_WRONLY, 0)
		must(t, err)
		if c == named("third")[0] {
			err = f.Truncate(7)
		} else {
			_, err = f.WriteAt([]byte{0}, p.offset)
		}
		must(t, errors.Join(err, f.Close()))
	}
	s = open(t, dir, 1<<30)
	if missing := s.Hold().Add(named(texts...)); len(missing) != 3 {
		t.Errorf("missing %d", len(missing))
	}
	has(t, s, "f", texts...)
	put(t, s.Hold(), texts[1:]...)
	has(t, open(t, dir, 1<<30), "fslt", texts...)
}

func TestAClaimIsFetchedOnceFollowedAndResumed(t *testing.T) {
	const half = largeBytes
	dir, text := t.TempDir(), large("a")+large("b")
	s, c := open(t, dir, 1<<30), named(text)
	in := s.Hold().Intake()
	if len(in.Claim(c)) != 1 || len(s.Hold().Intake().Claim(c)) != 0 {
		t.Fatal("the content does not have one claim")
	}
	source, feed := io.Pipe()
	ended := make(chan error)
	go func() { ended <- errors.Join(in.Put(c[0], source), in.Close()) }()
	_, err := io.WriteString(feed, text[:half])
	must(t, err)

	r := s.Reader()
	defer r.Close()
	size, rest, err := r.Follow(t.Context(), c[0].Hash, 10, 0)
	must(t, err)
	got := make([]byte, half-10)
	if _, err := io.ReadFull(rest, got); err != nil || size != c[0].Size || string(got) != text[10:half] {
		t.Fatalf("followed %d bytes: %v", size, err)
	}
	must(t, feed.CloseWithError(iotest.ErrTimeout))
	if _, err := rest.Read(got); !errors.Is(err, ErrMissing) || !errors.Is(<-ended, iotest.ErrTimeout) {
		t.Fatal(err)
	}
	must(t, s.Await(t.Context(), c))

	s = open(t, dir, 1<<30)
	if in = s.Hold().Intake(); len(in.Claim(c)) != 1 || in.Offset(c[0].Hash) != half {
		t.Fatalf("it resumes at %d", in.Offset(c[0].Hash))
	}
	must(t, errors.Join(in.Put(c[0], strings.NewReader(text[half:])), in.Close()))
	has(t, s, "a", text)
}

func TestAFollowerOutlastsABreakOfItsHolder(t *testing.T) {
	text := large("a") + large("b")
	s, c := open(t, t.TempDir(), 1<<30), named(text)
	in := s.Hold().Intake()
	in.Claim(c)
	source, feed := io.Pipe()
	ended := make(chan error)
	go func() {
		_, _ = in.Put(c[0], source), in.Close()
		in.Claim(c)
		ended <- errors.Join(in.Put(c[0], strings.NewReader(text[in.Offset(c[0].Hash):])), in.Close())
	}()
	_, err := io.WriteString(feed, text[:largeBytes])
	must(t, err)
	r := s.Reader()
	defer r.Close()
	size, rest, err := r.Follow(t.Context(), c[0].Hash, 0, time.Minute)
	must(t, errors.Join(err, feed.Close()))
	got, err := io.ReadAll(io.LimitReader(rest, size))
	if err = errors.Join(err, <-ended); err != nil || string(got) != text {
		t.Fatalf("followed %d bytes: %v", len(got), err)
	}
}

func TestTheCacheIsGivenUpForTheDiskOnlyIfThatHelps(t *testing.T) {
	s, texts := open(t, t.TempDir(), 1<<30), []string{large("a"), large("b")}
	for _, text := range texts {
		put(t, s.Hold(), text).Release()
	}
	s.room = func(bytes int64) error {
		if s.cached+bytes > 2*largeBytes {
			return io.ErrShortWrite
		}
		return nil
	}
	if s.MakeRoom(3*largeBytes) == nil {
		t.Error("there is room for more than the disk")
	}
	has(t, s, "ab", texts...)
	must(t, s.MakeRoom(1))
	has(t, s, "b", texts...)
}

func FuzzReadIndex(f *testing.F) {
	f.Add(appendIndex([]byte("onetwo"), named("one", "two")))
	f.Fuzz(func(t *testing.T, data []byte) {
		items := readIndex(bytes.NewReader(data), int64(len(data)))
		var size int64
		for _, c := range items {
			size += c.Size
		}
		if len(items) > 0 && !bytes.Equal(appendIndex(bytes.Clone(data[:size]), items), data) {
			t.Fatal("the index does not describe the bundle")
		}
	})
}

// FuzzOpen puts a file of any content, under each kind of name, beside one that is whole.
func FuzzOpen(f *testing.F) {
	whole := named("whole")
	other := hashName(named("other")[0].Hash)
	f.Add([]byte(hashName(whole[0].Hash) + "\n../x\n"))
	f.Add(appendIndex([]byte("other"), named("other")))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		must(t, os.Mkdir(dir+"/v1", 0o700))
		must(t, os.WriteFile(dir+"/v1/"+hashName(whole[0].Hash), []byte("whole"), 0o600))
		for _, name := range []string{other, other + partialSuffix, "a" + bundleSuffix, "61" + keepSuffix} {
			must(t, os.WriteFile(dir+"/v1/"+name, data, 0o600))
		}
		s, err := Open(dir, 1<<30, func(int64) error { return nil })
		must(t, err)
		for _, text := range []string{"whole", "other"} {
			if got, err := s.ReadAll(named(text)[0].Hash, 1<<20); string(got) != text && (err == nil || text == "whole") {
				t.Errorf("for %q it gave %q, %v", text, got, err)
			}
		}
	})
}
