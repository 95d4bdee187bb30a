package trust

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/grovegrid/grove/overlay"
)

// A token is its prefix followed by this, in base 32:
//
//	grid (5) | inviter's key (32) | secret (16) | (length (1) | multiaddr)... | CRC-32 (4)
const (
	tokenPrefix   = "grove1"
	maxTokenAddrs = 8
)

// Why a token lets no one in. None of these is worth another try.
var (
	ErrMalformed = errors.New("the token is malformed")
	ErrUsed      = errors.New("the invitation has already been used")
	ErrExpired   = errors.New("the invitation has expired")
	ErrUnknown   = errors.New("the inviter has no record of the invitation")
	ErrOtherGrid = errors.New("the invitation is for another grid")
)

// GridID is the start of a grid's key. It tells grids apart for people; what
// authenticates a grid to a joiner is the inviter's whole key.
type GridID [5]byte

func (g GridID) String() string { return text.EncodeToString(g[:]) }

// Secret is what a joiner shows to its inviter.
type Secret [16]byte

// Token is an invitation in the form that its joiner holds.
type Token struct {
	Grid    GridID
	Inviter overlay.Contact
	Secret  Secret
}

func (t Token) encode() (string, error) {
	inviter, err := KeyOf(t.Inviter.ID)
	if err != nil {
		return "", err
	}
	b := slices.Concat(t.Grid[:], inviter, t.Secret[:])
	for _, s := range t.Inviter.Addrs {
		addr, err := ma.NewMultiaddr(s)
		if err != nil {
			return "", fmt.Errorf("the inviter's address: %w", err)
		}
		packed := addr.Bytes()
		if len(packed) > math.MaxUint8 {
			return "", fmt.Errorf("the address %s is too long for a token", s)
		}
		b = append(append(b, byte(len(packed))), packed...)
	}
	return sealToken(b), nil
}

func sealToken(body []byte) string {
	return tokenPrefix + text.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// ParseToken reads a token. It ignores letter case and white space, which mail
// and terminals add. Its errors wrap ErrMalformed and never repeat the token.
func ParseToken(s string) (Token, error) {
	body, ok := strings.CutPrefix(strings.ToLower(strings.Join(strings.Fields(s), "")), tokenPrefix)
	if !ok {
		return Token{}, fmt.Errorf("%w: it should start with %q; run `grove invite` on an admin's node to get one", ErrMalformed, tokenPrefix)
	}
	altered := fmt.Errorf("%w: it is cut short or mistyped; copy the whole line that `grove invite` printed", ErrMalformed)
	b, err := text.DecodeString(body)
	end := len(b) - crc32.Size
	if err != nil || end < 0 || sealToken(b[:end:end]) != tokenPrefix+body {
		return Token{}, altered
	}

	var t Token
	c := cursor{rest: b[:end]}
	copy(t.Grid[:], c.take(len(t.Grid)))
	t.Inviter.ID = IDOf(c.take(ed25519.PublicKeySize))
	copy(t.Secret[:], c.take(len(t.Secret)))
	for len(t.Inviter.Addrs) == 0 || len(c.rest) > 0 {
		addr, err := ma.NewMultiaddrBytes(c.take(int(c.uint8())))
		if err != nil || c.short || len(t.Inviter.Addrs) == maxTokenAddrs {
			return Token{}, altered
		}
		t.Inviter.Addrs = append(t.Inviter.Addrs, addr.String())
	}
	return t, nil
}
