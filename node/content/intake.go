package content

import (
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/hashed"
	"github.com/grovegrid/grove/node/job"
)

// roomEvery is how many bytes of a large file are written between two looks at the disk.
const roomEvery = 32 << 20

// Intake verifies content and adds it to a Hold. It is for one goroutine, which must Close it.
type Intake struct {
	*Hold
	claimed []job.Hash
	hash    hash.Hash
	// The small content that has yet to be written:
	bundle []byte
	items  []catalog.Content
	// The bundle before it is written meanwhile, and then its buffer is free again.
	writing sync.WaitGroup
	spare   []byte
	failure error
}

// Intake returns an Intake without claims.
func (h *Hold) Intake() *Intake { return &Intake{Hold: h, hash: sha256.New()} }

// Claim returns those of contents that are neither here nor claimed, so that the caller
// alone fetches them. Others wait for them until they are stored, or the Intake is closed.
func (in *Intake) Claim(contents []catalog.Content) (mine []catalog.Content) {
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range contents {
		if s.places[c.Hash].file != nil || s.claims[c.Hash] != nil {
			continue
		}
		s.claims[c.Hash], in.claimed, mine = in, append(in.claimed, c.Hash), append(mine, c)
		if f := s.partial[c.Hash]; f != nil {
			in.attach(f)
		}
	}
	s.announce()
	return mine
}

// Offset returns how much of some claimed content an earlier try has left here.
func (in *Intake) Offset(h job.Hash) int64 {
	in.s.mu.Lock()
	defer in.s.mu.Unlock()
	if f := in.s.partial[h]; f != nil && in.s.claims[h] == in {
		return f.written
	}
	return 0
}

// Put reads c from its Offset on, and no further. Small content may not be in the
// store before Close.
func (in *Intake) Put(c catalog.Content, r io.Reader) error {
	in.s.progress.Add(1)
	if c.Size >= largeBytes || in.Offset(c.Hash) > 0 {
		return in.putLarge(c, r)
	}
	start := len(in.bundle)
	if need := start + int(c.Size); need > cap(in.bundle) {
		in.bundle = slices.Grow(in.bundle, min(2*need, bundleBytes+largeBytes)-start)
	}
	data := in.bundle[start : start+int(c.Size)]
	if _, err := io.ReadFull(r, data); err != nil {
		return err
	}
	if sha256.Sum256(data) != c.Hash {
		return ErrMismatch
	}
	in.bundle, in.items = in.bundle[:start+len(data)], append(in.items, c)
	if len(in.bundle) >= bundleBytes || len(in.items) == bundleItems {
		return in.flush()
	}
	return nil
}

// flush starts to write the bundle, or returns why the one before it was not written.
func (in *Intake) flush() error {
	if in.writing.Wait(); in.failure != nil || len(in.items) == 0 {
		return in.failure
	}
	data, items := appendIndex(in.bundle, in.items), in.items
	in.bundle, in.items, in.spare = in.spare[:0], nil, data
	in.writing.Go(func() { in.failure = in.writeBundle(data, items) })
	return nil
}

func (in *Intake) writeBundle(data []byte, items []catalog.Content) error {
	f := in.begin(&file{name: randomName(draftSuffix)}, int64(len(data)))
	err := in.s.MakeRoom(int64(len(data)))
	if err == nil {
		err = in.writeFile(f.name, data)
	}
	if err == nil {
		err = in.publish(f, randomName(bundleSuffix), items)
	}
	if err != nil {
		in.s.discard(func() *file { return f })
		return DiskError{err}
	}
	return nil
}

func (in *Intake) writeFile(name string, data []byte) error {
	out, err := os.OpenFile(in.s.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err = out.Write(data); in.name != "" { // Save is to come
		hashed.StartSync(out)
	}
	return errors.Join(err, out.Close())
}

// begin makes room in the cache for a file to reach that size.
func (in *Intake) begin(f *file, size int64) *file {
	in.s.mu.Lock()
	in.attach(f)
	in.s.resize(f, size)
	in.s.mu.Unlock()
	in.s.trim()
	return f
}

// publish gives a complete file its name.
func (in *Intake) publish(f *file, name string, items []catalog.Content) error {
	s := in.s
	info, err := os.Stat(s.path(f.name))
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.places[items[0].Hash].file; old != nil && old.name == name {
		_ = os.Remove(s.drop(f)) // it arrived twice at once
	} else {
		if err := os.Rename(s.path(f.name), s.path(name)); err != nil {
			return err
		}
		f.name, f.checked = name, info.ModTime()
		s.enter(f, items)
	}
	for _, c := range items {
		in.attach(s.places[c.Hash].file)
		if s.claims[c.Hash] == in {
			delete(s.claims, c.Hash)
		}
		if s.partial[c.Hash] == f {
			delete(s.partial, c.Hash)
		}
	}
	if in.files == nil {
		in.detach(f) // the hold was released meanwhile
	}
	s.announce()
	return nil
}

// putLarge leaves what it got of claimed content for the next try.
func (in *Intake) putLarge(c catalog.Content, r io.Reader) error {
	s, f := in.s, &file{name: randomName(draftSuffix)}
	s.mu.Lock()
	resumable := s.claims[c.Hash] == in
	if resumable {
		if s.partial[c.Hash] == nil {
			s.partial[c.Hash] = &file{name: hashName(c.Hash) + partialSuffix, hashes: []job.Hash{c.Hash}}
		}
		f = s.partial[c.Hash]
	}
	s.mu.Unlock()

	err := in.write(in.begin(f, c.Size), c, r)
	if err == nil {
		if err = in.publish(f, hashName(c.Hash), []catalog.Content{c}); err != nil {
			err = DiskError{err}
		}
	}
	s.mu.Lock()
	f.growing = false
	s.resize(f, f.written)
	s.announce()
	s.mu.Unlock()
	if _, local := errors.AsType[DiskError](err); local || errors.Is(err, ErrMismatch) || (err != nil && !resumable) {
		s.discard(func() *file { return f })
	}
	return err
}

func (in *Intake) write(f *file, c catalog.Content, r io.Reader) (err error) {
	s := in.s
	out, err := os.OpenFile(s.path(f.name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return DiskError{err}
	}
	defer func() {
		if cause := out.Close(); cause != nil {
			err = DiskError{cause}
		}
	}()
	written := f.written
	if in.hash.Reset(); written > c.Size || s.digest(in.hash, out, written) != nil {
		return ErrMismatch
	}
	buf := hashed.Buffers.Get().(*hashed.Buffer)
	defer hashed.Buffers.Put(buf)
	both := hashed.File{To: out, Hash: in.hash, Durable: in.name != ""}
	for look := written; written < c.Size; {
		if written >= look {
			if err := s.MakeRoom(c.Size - written); err != nil {
				return DiskError{err}
			}
			look += roomEvery
		}
		n, cause := io.ReadFull(r, buf[:min(int64(len(buf)), c.Size-written)])
		if _, err := both.Write(buf[:n]); err != nil {
			return DiskError{err}
		}
		written += int64(n)
		s.progress.Add(1)
		s.mu.Lock()
		f.written, f.growing = written, true
		s.announce()
		s.mu.Unlock()
		if cause != nil {
			return cause
		}
	}
	if job.Hash(in.hash.Sum(nil)) != c.Hash {
		return ErrMismatch
	}
	return nil
}

// Close stores what has been verified, and gives up the other claims.
func (in *Intake) Close() error {
	_ = in.flush()
	in.writing.Wait()
	s := in.s
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range in.claimed {
		if s.claims[h] != in {
			continue
		}
		delete(s.claims, h)
		if f := s.partial[h]; f != nil {
			in.detach(f)
		}
	}
	if in.claimed = nil; len(s.claims) == 0 { // a map never shrinks
		s.claims = map[job.Hash]*Intake{}
	}
	s.announce()
	return in.failure
}

// Await returns once none of contents is claimed.
func (s *Store) Await(ctx context.Context, contents []catalog.Content) error {
	return s.until(ctx, func() bool {
		for len(contents) > 0 && s.claims[contents[0].Hash] == nil {
			contents = contents[1:]
		}
		return len(contents) == 0
	})
}

// until waits for a condition, which it tests under mu.
func (s *Store) until(ctx context.Context, holds func() bool) error {
	for {
		s.mu.Lock()
		if holds() {
			s.mu.Unlock()
			return nil
		}
		changed := s.nextChange()
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
