package trust

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// An envelope can be checked by any node of the grid, whoever passed it on.
//
//	envelope = version (1) | membership length (2) | membership | payload | signature (64)
//
// One signed outside a grid has no membership, and only its signer accepts it.
const (
	envelopeVersion = 1
	envelopeContext = "grove envelope 1\x00"
)

// ErrForged means that an envelope is damaged, or was signed for another
// domain, or by a key other than the one that its membership names.
var ErrForged = errors.New("the signature does not match")

// Sign returns an envelope that holds payload. The domain says what kind of
// thing the payload is, so that one kind cannot be passed off as another.
func (i *Identity) Sign(domain string, payload []byte) []byte {
	membership := i.Membership()
	e := make([]byte, 0, 3+len(membership)+len(payload)+ed25519.SignatureSize)
	e = append(e, envelopeVersion)
	e = binary.BigEndian.AppendUint16(e, uint16(len(membership)))
	e = append(e, membership...)
	e = append(e, payload...)
	return append(e, ed25519.Sign(i.key, envelopeMessage(domain, e))...)
}

// Verify checks an envelope and returns its payload, which shares its memory.
func (i *Identity) Verify(domain string, envelope []byte) (payload []byte, signer Signer, err error) {
	end := max(len(envelope)-ed25519.SignatureSize, 0)
	signed, signature := envelope[:end], envelope[end:]
	c := cursor{rest: signed}
	version := c.uint8()
	membership := c.take(int(c.uint16()))
	payload = c.take(len(c.rest))
	if c.short || version != envelopeVersion {
		return nil, Signer{}, fmt.Errorf("%w: malformed envelope", ErrForged)
	}

	key, signer := public(i.key), i.alone()
	if len(membership) > 0 {
		m, err := i.check(membership)
		if err != nil {
			return nil, Signer{}, err
		}
		key, signer = m.key, m.holder
	}
	if !ed25519.Verify(key, envelopeMessage(domain, signed), signature) {
		return nil, Signer{}, ErrForged
	}
	return payload, signer, nil
}

// envelopeMessage hashes first, because Ed25519 would read a large payload twice.
func envelopeMessage(domain string, signed []byte) []byte {
	sum := sha256.Sum256(signed)
	return slices.Concat([]byte(envelopeContext), sum[:], []byte(domain))
}
