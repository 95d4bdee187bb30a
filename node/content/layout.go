package content

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/catalog"
	"github.com/grovegrid/grove/node/job"
)

// Large content is a file named by its hash. Small content goes into bundles, because
// making a file costs far more than filling it. A bundle ends with the hash and size
// of each thing in it, and their number.
const (
	partialSuffix = ".partial" // after a hash: its start, to resume from
	bundleSuffix  = ".bundle"
	keepSuffix    = ".keep"  // after a name in hex: the files that it keeps, one a line
	draftSuffix   = ".draft" // of no use after a restart

	largeBytes  = 1 << 20
	bundleBytes = 4 << 20 // it is closed once it has this much
	bundleItems = 4096
	itemBytes   = len(job.Hash{}) + 4
)

func randomName(suffix string) string { return strings.ToLower(rand.Text()) + suffix }

func hashName(h job.Hash) string { return hex.EncodeToString(h[:]) }

func appendIndex(b []byte, items []catalog.Content) []byte {
	for _, c := range items {
		b = binary.BigEndian.AppendUint32(append(b, c.Hash[:]...), uint32(c.Size))
	}
	return binary.BigEndian.AppendUint32(b, uint32(len(items)))
}

// readIndex returns what a bundle holds, or nothing if it is cut short or malformed.
func readIndex(r io.ReaderAt, size int64) (items []catalog.Content) {
	var tail [4]byte
	if _, err := r.ReadAt(tail[:], size-4); err != nil || binary.BigEndian.Uint32(tail[:]) > bundleItems {
		return nil
	}
	index := make([]byte, int(binary.BigEndian.Uint32(tail[:]))*itemBytes)
	left := size - 4 - int64(len(index))
	if _, err := r.ReadAt(index, left); err != nil {
		return nil
	}
	for item := range slices.Chunk(index, itemBytes) {
		c := catalog.Content{Hash: job.Hash(item), Size: int64(binary.BigEndian.Uint32(item[len(job.Hash{}):]))}
		items, left = append(items, c), left-c.Size
	}
	if left != 0 {
		return nil
	}
	return items
}

// load reads the folder oldest first, which is then the order of eviction.
func (s *Store) load() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	infos := make([]fs.FileInfo, len(entries))
	for k, e := range entries {
		if infos[k], err = e.Info(); err != nil {
			return err
		}
	}
	slices.SortStableFunc(infos, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	files := map[string]*file{}
	var keeps []string
	for _, info := range infos {
		if name, ok := strings.CutSuffix(info.Name(), keepSuffix); ok {
			keeps = append(keeps, name)
			continue
		}
		f := &file{name: info.Name()}
		if err := s.loadFile(f, info.Size()); err != nil {
			return err
		}
		if len(f.hashes) == 0 {
			if err := os.RemoveAll(s.path(f.name)); err != nil {
				return err
			}
			continue
		}
		s.resize(f, info.Size())
		files[f.name], f.idle = f, s.idle.PushBack(f)
	}
	for _, name := range keeps {
		if err := s.loadKeep(name, files); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) loadFile(f *file, size int64) error {
	suffix := filepath.Ext(f.name)
	if suffix == bundleSuffix {
		bundle, err := os.Open(s.path(f.name))
		if err != nil {
			return err
		}
		s.enter(f, readIndex(bundle, size))
		return bundle.Close()
	}
	raw, _ := hex.DecodeString(strings.TrimSuffix(f.name, suffix))
	if len(raw) != len(job.Hash{}) {
		return nil
	}
	switch h := job.Hash(raw); suffix {
	case "":
		s.enter(f, []catalog.Content{{Hash: h, Size: size}})
	case partialSuffix:
		s.partial[h], f.hashes, f.written = f, []job.Hash{h}, size
	}
	return nil
}

// enter lists what lies end to end in f. The caller holds mu.
func (s *Store) enter(f *file, items []catalog.Content) {
	f.hashes = make([]job.Hash, len(items))
	var offset int64
	for k, c := range items {
		if p := (place{f, offset, c.Size}); s.places[c.Hash].file == nil {
			s.places[c.Hash] = p
		} else {
			s.spares[c.Hash] = append(s.spares[c.Hash], p)
		}
		f.hashes[k], offset = c.Hash, offset+c.Size
	}
}

func (s *Store) loadKeep(spelled string, files map[string]*file) error {
	name, bad := hex.DecodeString(spelled)
	lines, err := os.ReadFile(s.path(spelled + keepSuffix))
	if err = errors.Join(bad, err); err != nil {
		return err
	}
	h := s.Keep(string(name))
	for line := range strings.FieldsSeq(string(lines)) {
		if f := files[line]; f != nil {
			f.synced = true
			h.attach(f)
		}
	}
	return nil
}
