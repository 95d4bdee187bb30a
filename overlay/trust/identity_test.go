package trust

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/grovegrid/grove/overlay"
)

var someAddrs = []string{"/ip4/192.0.2.1/tcp/4001", "/ip6/::1/tcp/4001"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func fresh(t testing.TB) *Identity { return must(Open(t.TempDir())) }

func founder(t testing.TB) *Identity {
	i := fresh(t)
	check(t, i.CreateGrid())
	return i
}

func invite(admin *Identity, terms Terms) Token {
	return must(ParseToken(must(admin.Invite(terms, someAddrs))))
}

func join(admin, joiner *Identity, token Token) error {
	granted, err := admin.Grant(token.Secret, joiner.ID())
	if err != nil {
		return err
	}
	return joiner.Accept(token, granted)
}

func invited(t testing.TB, admin *Identity, terms Terms) *Identity {
	i := fresh(t)
	check(t, join(admin, i, invite(admin, terms)))
	return i
}

func TestIdentitySurvivesRestartInPrivateFiles(t *testing.T) {
	admin := founder(t)
	b := invited(t, admin, Terms{Role: overlay.RoleVolunteer, User: "Åsa"})
	again := must(Open(b.home))
	if want := (Signer{ID: b.ID(), Role: overlay.RoleVolunteer, User: "Åsa"}); !again.InGrid() || (Signer{ID: again.ID(), Role: again.Role(), User: again.User()}) != want {
		t.Errorf("after a restart the node is %+v, want %+v", again.self(), want)
	}
	files := must(os.ReadDir(admin.home))
	if len(files) != 4 {
		t.Errorf("the home holds %v", files)
	}
	for _, f := range files {
		if mode := must(f.Info()).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", f.Name(), mode)
		}
	}
}

func TestDamagedFilesAreNamedAndKept(t *testing.T) {
	for _, file := range []string{nodeKeyFile, membershipFile, invitationsFile} {
		for name, c := range map[string]struct {
			damage func(string) string
			want   string
		}{
			"empty":     {func(string) string { return "" }, "damaged"},
			"truncated": {func(s string) string { return s[:len(s)/2] }, "damaged"},
			"foreign":   {func(string) string { return "{}" }, "damaged"},
			"newer":     {func(s string) string { return strings.Replace(s, `"version": 1`, `"version": 2`, 1) }, "upgrade"},
		} {
			i := founder(t)
			invite(i, Terms{})
			path := i.path(file)
			bad := c.damage(string(must(os.ReadFile(path))))
			check(t, os.WriteFile(path, []byte(bad), 0o600))
			i, err := Open(i.home)
			if err == nil {
				_, err = i.Invite(Terms{}, someAddrs)
			}
			if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %s: got %v", name, file, err)
			}
			if string(must(os.ReadFile(path))) != bad {
				t.Errorf("%s %s was replaced", name, file)
			}
		}
	}
}

func TestWrongOrMissingKeyIsNeverAccepted(t *testing.T) {
	i, other := founder(t), fresh(t)
	path := i.path(nodeKeyFile)
	for want, spoil := range map[string]func() error{
		"missing":      func() error { return os.Remove(path) },
		"do not match": func() error { return store(path, storedKey{currentHeader(), i.ID(), other.key.Seed()}) },
		"is for node":  func() error { return store(path, storedKey{currentHeader(), other.ID(), other.key.Seed()}) },
	} {
		check(t, store(path, storedKey{currentHeader(), i.ID(), i.key.Seed()}))
		check(t, spoil())
		if _, err := Open(i.home); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestGridKeyIsMadeOnceAndNamesOneFounder(t *testing.T) {
	a, b := founder(t), fresh(t)
	if a.CreateGrid() == nil {
		t.Error("a second grid replaced the first")
	}
	check(t, os.Rename(a.path(gridKeyFile), filepath.Join(b.home, gridKeyFile)))
	check(t, b.CreateGrid())
	_, err := a.Check(b.Membership())
	expectError(t, err, ErrNotMember)
}

// FuzzFiles puts anything in the place of one of an admin's files.
func FuzzFiles(f *testing.F) {
	a := founder(f)
	check(f, a.Revoke(invited(f, a, Terms{}).ID(), nil))
	token := invite(a, Terms{})
	files := []string{nodeKeyFile, membershipFile, invitationsFile, ordersFile}
	var whole [][]byte
	for k, file := range files {
		whole = append(whole, must(os.ReadFile(a.path(file))))
		f.Add(uint8(k), whole[k])
	}
	f.Fuzz(func(t *testing.T, which uint8, text []byte) {
		for k, file := range files {
			check(t, os.WriteFile(a.path(file), whole[k], 0o600))
		}
		check(t, os.WriteFile(a.path(files[int(which)%len(files)]), text, 0o600))
		i, err := Open(a.home)
		if err != nil {
			if !strings.Contains(err.Error(), a.home) {
				t.Errorf("%q names no file", err)
			}
			return
		}
		if own, err := i.Check(i.Membership()); err == nil && own.ID != i.ID() {
			t.Errorf("node %s has the membership of %s", i.ID(), own.ID)
		}
		if _, err := i.Grant(Secret{token.Secret[0] + 1}, a.ID()); err == nil {
			t.Error("a made-up secret was redeemed")
		}
	})
}
