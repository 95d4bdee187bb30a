package place

import (
	"cmp"
	"fmt"
	"strings"
)

// A Method places ranks. Its zero value is the default.
type Method struct{ index int }

// Default names the method that a node uses.
const Default = "grove"

// Each method may count on there being room for every rank.
var methods = []struct {
	name  string
	place func(*setting) Plan
}{
	{Default, (*setting).search},
	{"unlearned", (*setting).unlearned},
	{"gas", (*setting).gas},
	{"greedy-comm", (*setting).greedyComm},
	{"random", (*setting).random},
	{"lowest", (*setting).lowest},
	{"disted", (*setting).disted},
	{"global", (*setting).global},
	{"central", (*setting).central},
	{"dpwp", (*setting).dpwp},
	{"dpwp-work", (*setting).dpwpOnWork},
	{"tlba", (*setting).tlba},
}

// Names lists the methods, the default first.
func Names() []string {
	var names []string
	for _, m := range methods {
		names = append(names, m.name)
	}
	return names
}

// Named returns a method. An empty name means the default.
func Named(name string) (Method, error) {
	for i, m := range methods {
		if m.name == cmp.Or(name, Default) {
			return Method{i}, nil
		}
	}
	return Method{}, fmt.Errorf("there is no placement method %q: use one of %s", name, strings.Join(Names(), ", "))
}

func (m Method) String() string { return methods[m.index].name }

// Place returns a host for every rank. The error is a *Shortage if, and only if,
// the problem is well formed and no plan fits.
func (m Method) Place(p *Problem) (Plan, error) {
	s, err := p.setting()
	if err != nil {
		return nil, err
	}
	if err := s.fits(); err != nil {
		return nil, err
	}
	return methods[m.index].place(s), nil
}

func (s *setting) fits() error {
	room := 0
	for _, site := range s.sites {
		room += site.room
	}
	if room < s.ranks {
		return &Shortage{s.ranks, room}
	}
	return nil
}
