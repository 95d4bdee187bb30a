package hashed

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestTheFileAndTheHashGetEveryWriteInOrder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	to, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = to.Close() }()
	f, noise := File{To: to, Hash: sha256.New(), Durable: true}, rand.NewChaCha8([32]byte{})
	var want []byte
	for buffer := make([]byte, Step); len(want) < 2*sendEvery; { // a caller reuses its buffer at once
		p := buffer[:noise.Uint64()%Step]
		_, _ = noise.Read(p)
		if n, err := f.Write(p); n != len(p) || err != nil {
			t.Fatal(n, err)
		}
		want = append(want, p...)
	}
	got, err := os.ReadFile(path)
	if err != nil || !bytes.Equal(got, want) || [32]byte(f.Hash.Sum(nil)) != sha256.Sum256(want) {
		t.Errorf("%d bytes were written, and the file has %d or the hash differs: %v", len(want), len(got), err)
	}
}
