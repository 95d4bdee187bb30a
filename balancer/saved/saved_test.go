package saved

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
)

type state struct {
	count  int
	share  float64
	hashes []uint32
}

func (s *state) fields(f *Fields) {
	Int(f, &s.count, -5, 5)
	Float(f, &s.share, 0, 1)
	Slice(f, &s.hashes, 0, 3, func(h *uint32, f *Fields) { Bits(f, h) })
}

var format = Format{Kind: "tests", Version: 1}

func TestFieldsComeBack(t *testing.T) {
	want := state{-3, 0.1, []uint32{0, math.MaxUint32}}
	var got state
	if err := format.Unmarshal(format.Marshal(want.fields), got.fields); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	s := state{2, 0.5, []uint32{7}}
	good := format.Marshal(s.fields)
	bad := [][]byte{
		append(slices.Clone(good), 0),
		Format{Kind: "others", Version: 1}.Marshal(s.fields),
		format.Marshal(func(*Fields) {}),
		format.Marshal(func(f *Fields) { s.fields(f); s.fields(f) }),
		format.Marshal((&state{count: 6}).fields),
		format.Marshal((&state{share: math.NaN()}).fields),
		format.Marshal((&state{hashes: make([]uint32, 4)}).fields),
	}
	for bit := range 8 * len(good) {
		flipped := slices.Clone(good)
		flipped[bit/8] ^= 1 << (bit % 8)
		bad = append(bad, flipped, good[:bit/8])
	}
	for _, data := range bad {
		if err := format.Unmarshal(data, new(state).fields); !errors.Is(err, ErrDamaged) {
			t.Errorf("%x: got %v", data, err)
		}
	}
}

func TestANewerVersionIsNotDamage(t *testing.T) {
	err := format.Unmarshal(Format{Kind: "tests", Version: 2}.Marshal(new(state).fields), new(state).fields)
	if !errors.Is(err, ErrNewer) || err.Error() != "cannot read what was learned about tests: a newer version of Grove wrote it" {
		t.Errorf("got %v", err)
	}
}
