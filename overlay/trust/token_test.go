package trust

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

func TestTokenIsOneWordAndSurvivesPasting(t *testing.T) {
	admin := founder(t)
	s := must(admin.Invite(Terms{}, someAddrs))
	if !regexp.MustCompile(`^grove1[a-z2-7]{1,150}$`).MatchString(s) {
		t.Errorf("the token is %q", s)
	}
	want := must(ParseToken(s))
	if want.Inviter.ID != admin.ID() || !slices.Equal(want.Inviter.Addrs, someAddrs) {
		t.Errorf("the inviter is %+v", want.Inviter)
	}
	for _, pasted := range []string{" \t" + s + "\r\n", s[:40] + "\n  " + s[40:], strings.ToUpper(s)} {
		if got := must(ParseToken(pasted)); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v", pasted, got)
		}
	}
	many := must(ParseToken(must(admin.Invite(Terms{}, slices.Repeat(someAddrs, 10)))))
	if len(many.Inviter.Addrs) != maxTokenAddrs {
		t.Errorf("the token has %d addresses", len(many.Inviter.Addrs))
	}
}

func TestMistypedOrShortTokenIsMalformed(t *testing.T) {
	s := must(founder(t).Invite(Terms{}, someAddrs))
	property.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(s)-1).Draw(t, "at")
		typo := s[:at] + rapid.StringMatching(`[a-z0-9-]?`).Draw(t, "typo") + s[at+1:]
		for _, bad := range []string{s[:at], typo} {
			if _, err := ParseToken(bad); bad != s && !errors.Is(err, ErrMalformed) {
				t.Fatalf("%q gave %v", bad, err)
			}
		}
	})
}

func FuzzParseToken(f *testing.F) {
	f.Add(must(founder(f).Invite(Terms{}, someAddrs)))
	f.Fuzz(func(t *testing.T, s string) {
		if _, err := ParseToken(s); err != nil && !errors.Is(err, ErrMalformed) {
			t.Errorf("got %v", err)
		}
	})
}

// FuzzTokenBody gets past the checksum, which random text almost never does.
func FuzzTokenBody(f *testing.F) {
	seed := must(text.DecodeString(strings.TrimPrefix(must(founder(f).Invite(Terms{}, someAddrs)), tokenPrefix)))
	f.Add(seed[:len(seed)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		token, err := ParseToken(sealToken(slices.Clone(body)))
		if n := len(token.Inviter.Addrs); err == nil && (n == 0 || n > maxTokenAddrs) {
			t.Errorf("accepted %+v", token)
		}
	})
}
