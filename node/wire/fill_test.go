package wire

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/grovegrid/grove/balancer/stay"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/overlay"
	"github.com/grovegrid/grove/overlay/trust"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// grid holds the codecs of three nodes of one grid.
type grid struct{ admin, member, volunteer *Codec }

func loner(t testing.TB) *Codec { return NewCodec(must(trust.Open(t.TempDir()))) }

func newGrid(t testing.TB) grid {
	g := grid{loner(t), loner(t), loner(t)}
	if err := g.admin.identity.CreateGrid(); err != nil {
		t.Fatal(err)
	}
	g.admit(t, g.member, overlay.RoleMember)
	g.admit(t, g.volunteer, overlay.RoleVolunteer)
	return g
}

func (g grid) admit(t testing.TB, c *Codec, role overlay.Role) {
	admin := g.admin.identity
	token := must(trust.ParseToken(must(admin.Invite(trust.Terms{Role: role}, []string{"/ip4/127.0.0.1/tcp/1"}))))
	if err := c.identity.Accept(token, must(admin.Grant(token.Secret, c.identity.ID()))); err != nil {
		t.Fatal(err)
	}
}

// filler sets every exported field that it can reach, so that a field which the
// codec forgets or confuses with another comes back different.
type filler struct {
	author *Codec
	random *rand.Rand
	// With seed 0 every bool is true. Other seeds tell bools apart.
	seed uint64
}

// filled returns a well-formed T, whose signed records are the author's own.
func filled[T any](author *Codec, seed uint64) T {
	var value T
	filler{author, rand.New(rand.NewPCG(seed, 0)), seed}.fill(reflect.ValueOf(&value).Elem())
	return value
}

func (f filler) fill(v reflect.Value) {
	// Small enough for a speed class, and never zero.
	number := 1 + f.random.IntN(20)
	switch {
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(uint64(number))
	case v.CanFloat():
		v.SetFloat(float64(number) + 0.1)
	case v.Kind() == reflect.Bool:
		v.SetBool(f.seed == 0 || number%2 == 0)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprintf("é%d", f.random.Uint32()))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case v.Kind() == reflect.Array:
		for i := range v.Len() {
			f.fill(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				f.fill(v.Field(i))
			}
		}
	default:
		panic("the filler cannot fill a " + v.Type().String())
	}
	f.mend(v.Addr(), number)
}

// mend makes a filled value obey the rules of its type. It changes only the
// fields that it names, so that new ones stay filled.
func (f filler) mend(pointer reflect.Value, number int) {
	self := f.author.identity
	switch v := pointer.Interface().(type) {
	case *overlay.Path:
		*v = overlay.NamedPath("site", fmt.Sprint("cluster", number))
	case *overlay.Choice:
		*v = *v%overlay.ChooseSite + 1
	case *overlay.Member:
		v.ID, v.Role, v.Proof = self.ID(), self.Role(), nil
	case *job.ID:
		*v = "job42"
	case *job.Set:
		*v = job.Set{{First: 1, Last: job.Index(number)}, {First: 30, Last: 30}}
	case *job.Outcome:
		*v = job.Outcome(number)%job.OverLimit + 1
	case *job.Output:
		if number%2 == 0 {
			v.Size, v.Hash = int64(len(v.Inline)), nil
		} else {
			v.Size, v.Inline = v.Size+job.MaxInline, nil
		}
	case *job.Exit:
		v.Reason += "\xff\n"
		v.Code = -v.Code
	case *core.Learned:
		v.Learners.Placement, v.Learners.Stay = "", "" // what is stored does not depend on them
	case *stay.Outlook:
		for i := range v.Risks {
			v.Risks[i] /= 32
		}
	case *core.Mode:
		*v %= core.ModePaused + 1
	case *core.Reason:
		*v %= core.Recruited + 1
	case *core.Booking:
		*v %= core.BookingRefused + 1
	case *core.Gang:
		v.Ranks = []uint32{1, 0, 1}
	case *job.Needs:
		v.Require[0], v.Require[1] = "a="+v.Require[0], "b=c"
		v.Paths[0], v.Paths[1] = "/"+v.Paths[0], "/\xff"
	case *job.Spec:
		// Ranks, verification and checkpoints exclude each other.
		v.Verify = 2 + v.Verify%3
		switch f.seed % 3 {
		case 0:
			v.Verify, v.Checkpoint = 1, ""
		case 1:
			v.Ranks, v.Checkpoint = 0, ""
		default:
			v.Ranks, v.Verify = 0, 1
		}
		if v.Needs.Wasm = f.seed%6 == 1; v.Needs.Wasm {
			v.Needs.Net, v.Needs.GPUs, v.Needs.Paths, v.Shell = false, 0, nil, false
		}
		v.Axes[0].Columns, v.Axes[1].Columns = v.Axes[0].Columns[:1], nil
		v.Inputs.Parts[0].Tasks, v.Delivery.Dir = nil, "/"+v.Delivery.Dir
		v.Program = "/\xff" + v.Program
		v.Path += "\xff"
		v.Args = append(v.Args, "", "\xfe\n")
		v.Env[0], v.Env[1] = "A="+v.Env[0], "B=\xff"
		v.Axes[0].List[1] = "\xc3"
		v.Axes[1].List, v.Axes[1].Count, v.Axes[1].Step = nil, 50, -v.Axes[1].Step
	case *job.Manifest:
		v.Origin.ID, v.Submitter, v.Delivery = self.ID(), self.User(), job.Delivery{}
		if err := f.author.SignManifest(v); err != nil {
			panic(err)
		}
	case *job.Batch:
		v.Author, v.Invitation, v.Proof = self.ID(), self.Invitation(), nil
		for i := range v.Results {
			r := &v.Results[i]
			r.Worker, r.Outvoted, r.Outcome = self.ID(), nil, min(r.Outcome, job.Evicted)
		}
	}
}

// visit calls fn with a pointer to each value that can be reached from v.
func visit(v reflect.Value, fn func(pointer reflect.Value)) {
	if v.CanAddr() {
		fn(v.Addr())
	}
	switch v.Kind() {
	case reflect.Pointer:
		visit(v.Elem(), fn)
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			visit(v.Index(i), fn)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				visit(v.Field(i), fn)
			}
		}
	}
}

// difference names the first place where got is not want, or returns "".
func difference(where string, got, want reflect.Value) string {
	if reflect.DeepEqual(got.Interface(), want.Interface()) {
		return ""
	}
	switch {
	case got.Kind() == reflect.Pointer && !got.IsNil() && !want.IsNil():
		return difference(where, got.Elem(), want.Elem())
	case got.Kind() == reflect.Slice && got.Len() == want.Len():
		for i := range got.Len() {
			if d := difference(fmt.Sprintf("%s[%d]", where, i), got.Index(i), want.Index(i)); d != "" {
				return d
			}
		}
	case got.Kind() == reflect.Struct:
		for i := range got.NumField() {
			if field := got.Type().Field(i); field.IsExported() {
				if d := difference(where+"."+field.Name, got.Field(i), want.Field(i)); d != "" {
					return d
				}
			}
		}
	}
	return fmt.Sprintf("%s is %.200s, want %.200s", where, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if d := difference(fmt.Sprintf("%T", want), reflect.ValueOf(got), reflect.ValueOf(want)); d != "" {
		t.Fatal(d)
	}
}
