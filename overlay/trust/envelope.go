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
	return i.signAs(i.Membership(), domain, payload)
}

func (i *Identity) signAs(membership []byte, domain string, payload []byte) []byte {
	e := make([]byte, 0, 3+len(membership)+len(payload)+ed25519.SignatureSize)
	e = append(e, envelopeVersion)
	e = binary.BigEndian.AppendUint16(e, uint16(len(membership)))
	e = append(e, membership...)
	e = append(e, payload...)
	return append(e, ed25519.Sign(i.key, envelopeMessage(domain, e))...)
}

// Verify checks an envelope and returns its payload, which shares its memory. With
// ErrRevoked, and no other error, it still returns the payload and who signed it.
func (i *Identity) Verify(domain string, envelope []byte) (payload []byte, signer Signer, err error) {
	payload, m, err := i.open(domain, envelope)
	if err != nil {
		return nil, Signer{}, err
	}
	if m == nil {
		return payload, i.alone(), nil
	}
	signer, err = i.Book().judge(m)
	return payload, signer, err
}

// Standing returns the signer of an envelope that Verify has passed, as it stands now.
func (i *Identity) Standing(envelope []byte) (Signer, error) {
	return i.Check(parseEnvelope(envelope).membership)
}

type envelopeParts struct {
	membership, payload, signed, signature []byte
	sound                                  bool
}

func parseEnvelope(envelope []byte) (e envelopeParts) {
	end := max(len(envelope)-ed25519.SignatureSize, 0)
	e.signed, e.signature = envelope[:end], envelope[end:]
	c := cursor{rest: e.signed}
	version := c.uint8()
	e.membership = c.take(int(c.uint16()))
	e.payload = c.take(len(c.rest))
	e.sound = !c.short && version == envelopeVersion
	return e
}

// open checks signatures but not orders. The membership is nil if this node signed outside a grid.
func (i *Identity) open(domain string, envelope []byte) (payload []byte, m *membership, err error) {
	e, key := parseEnvelope(envelope), public(i.key)
	if !e.sound {
		return nil, nil, fmt.Errorf("%w: malformed envelope", ErrForged)
	}
	if len(e.membership) > 0 {
		if m, err = i.check(e.membership); err != nil {
			return nil, nil, err
		}
		key = m.key
	}
	if !ed25519.Verify(key, envelopeMessage(domain, e.signed), e.signature) {
		return nil, nil, ErrForged
	}
	return e.payload, m, nil
}

// envelopeMessage hashes first, because Ed25519 would read a large payload twice.
func envelopeMessage(domain string, signed []byte) []byte {
	sum := sha256.Sum256(signed)
	return slices.Concat([]byte(envelopeContext), sum[:], []byte(domain))
}
