package trust

import (
	"crypto/ed25519"
	"encoding/base32"
	"errors"
	"fmt"

	"github.com/grovegrid/grove/overlay"
)

// text has only letters and digits, so a double click selects a whole ID or
// token and no shell or flag parser finds a meaning in it.
var text = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// IDOf returns the name of the node that holds key.
func IDOf(key ed25519.PublicKey) overlay.ID { return overlay.ID(text.EncodeToString(key)) }

// KeyOf is the inverse of IDOf. A key has exactly one ID.
func KeyOf(id overlay.ID) (ed25519.PublicKey, error) {
	key, err := text.DecodeString(string(id))
	if err != nil || len(key) != ed25519.PublicKeySize || IDOf(key) != id {
		return nil, fmt.Errorf("%.64q is not a node's ID", id)
	}
	return key, nil
}

func public(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// storedKey has both halves, because any 32 bytes are a valid seed and damage
// would otherwise turn the node into a stranger unnoticed.
type storedKey struct {
	header
	Public overlay.ID `json:"public"`
	Seed   []byte     `json:"seed"`
}

func loadKey(path string) (ed25519.PrivateKey, error) {
	var stored storedKey
	if err := load(path, &stored); err != nil {
		return nil, err
	}
	if len(stored.Seed) != ed25519.SeedSize {
		return nil, damaged(path, errors.New("the key has the wrong length"))
	}
	key := ed25519.NewKeyFromSeed(stored.Seed)
	if IDOf(public(key)) != stored.Public {
		return nil, damaged(path, errors.New("the key's halves do not match"))
	}
	return key, nil
}

func createKey(path string) (ed25519.PrivateKey, error) {
	pub, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, fmt.Errorf("generate a key: %w", err)
	}
	return key, store(path, storedKey{currentHeader(), IDOf(pub), key.Seed()})
}
