package wire

import (
	"strings"
	"testing"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// form is a stored form, whatever its type.
type form struct {
	// roundTrip checks a filled value.
	roundTrip func(t *testing.T, seed uint64)
	// reload reads data and, if it can, checks that the value survives another trip.
	reload func(t *testing.T, data []byte) error
	sample []byte
}

func formOf[T any](c *Codec, marshal func(T) ([]byte, error), unmarshal func([]byte) (T, error)) form {
	trip := func(t *testing.T, value T) {
		data := must(marshal(value))
		got := must(unmarshal(data))
		clear(data)
		same(t, got, value)
	}
	return form{
		roundTrip: func(t *testing.T, seed uint64) { trip(t, filled[T](c, seed)) },
		reload: func(t *testing.T, data []byte) error {
			value, err := unmarshal(data)
			if err == nil {
				trip(t, value)
			}
			return err
		},
		sample: must(marshal(filled[T](c, 0))),
	}
}

func everyForm(c *Codec) []form {
	return []form{
		formOf(c, MarshalSpec, UnmarshalSpec),
		formOf(c, MarshalManifest, UnmarshalManifest),
		formOf(c, MarshalResult, UnmarshalResult),
		formOf(c, MarshalResults, UnmarshalResults),
		formOf(c, MarshalState, UnmarshalState),
		formOf(c, MarshalTries, UnmarshalTries),
		formOf(c, MarshalParcel, UnmarshalParcel),
		formOf(c, MarshalContacts, UnmarshalContacts),
		formOf(c, MarshalInsight, UnmarshalInsight),
		formOf(c, MarshalLearned, UnmarshalLearned),
	}
}

func TestEveryFieldIsStored(t *testing.T) {
	for _, f := range everyForm(loner(t)) {
		for seed := range uint64(seeds) {
			f.roundTrip(t, seed)
		}
	}
}

func TestAParcelKeepsAnotherNodesProof(t *testing.T) {
	parcel := filled[core.Parcel](loner(t), 0)
	parcel.Batch.Proof = []byte("proof")
	same(t, must(UnmarshalParcel(must(MarshalParcel(parcel)))), parcel)
}

func TestStoredValuesAreNotChecked(t *testing.T) {
	spec := &job.Spec{Name: "\xff", TimeLimit: -1, Axes: []job.Axis{{List: []string{}, Count: 3}}}
	same(t, must(UnmarshalSpec(must(MarshalSpec(spec)))), spec)
}

func TestDamagedAndNewerRecordsAreErrors(t *testing.T) {
	for _, f := range everyForm(loner(t)) {
		for cause, data := range map[string][]byte{
			"empty":       nil,
			"newer Grove": append([]byte{storedVersion + 1}, f.sample[1:]...),
			"cannot read": f.sample[:len(f.sample)-1],
		} {
			if err := f.reload(t, data); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want an error about %q", err, cause)
			}
		}
	}
}

// Ledgers outlive the program that wrote them, so these bytes must always mean the same.
func TestAResultInFormatOne(t *testing.T) {
	const stored = "\x01" + "\x08\x07" + "\x12\x07\x08\x01\x10\x02\x1a\x01c" + "\x18\x03" + "\x22\x01w" +
		"\x38\x02" + "\x40\x08" + "\x6a\x06\x08\x02\x12\x02hi"
	same(t, must(UnmarshalResult([]byte(stored))), job.Result{
		Index:   7,
		Attempt: job.Attempt{Term: job.Term{Generation: 1, Epoch: 2, Coordinator: "c"}, Try: 3},
		Worker:  "w",
		Outcome: job.Exited, Code: 4, Stdout: job.Output{Size: 2, Inline: []byte("hi")},
	})
}

func FuzzUnmarshal(f *testing.F) {
	forms := everyForm(loner(f))
	for _, form := range forms {
		f.Add(form.sample)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, form := range forms {
			_ = form.reload(t, data)
		}
	})
}
