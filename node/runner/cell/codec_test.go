package cell

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
)

func samples() []Message {
	return []Message{
		&Setup{Mode: Namespaced, Dir: "/d", Hidden: []string{"/h"}, Own: true, Idle: true, AsNobody: true, MapRoot: true,
			MaxLandlock: 4, Budget: 5, Grace: 7, MaxThreads: 8, MaxFile: 9, MaxInline: 6, MaxOutput: 1 << 40, Managed: true, Module: true,
			System: []string{"/s"}, Shares: []string{"/r"}, SharesRW: []string{"/w"}, Devices: []string{"/g"}, Net: true},
		&Chore{Task: 1, After: true, Evicted: true},
		&Yield{Suspended: true, Evicted: true},
		&Done{Failure: "f", Stopped: true, Spent: true},
		&Ready{Failure: "no"},
		&Run{Program: "/p", Path: "/a:/b", Env: []string{"A=\xff"}, TimeLimit: 7, Memory: 8, Disk: 9, Processes: 10, Stocked: true, Restocked: true,
			Tasks: []Task{{Argv: []string{"p", ""}, Env: []string{"I=1"}}}},
		&Record{End: TimedOut, Code: -1, Reason: "r", Started: 1, Elapsed: 2, CPU: 3, Inline: [2][]byte{{0}, {1, 2}}},
		&Progress{Journal: 1, Started: 2, Done: true, Spent: true},
		&Chunk{Task: 1, Stream: 1, Data: []byte("d")},
	}
}

func blank(m Message) Message { return reflect.New(reflect.TypeOf(m).Elem()).Interface().(Message) }

func TestEveryFieldCrossesTheSocket(t *testing.T) {
	conn := NewConn(new(bytes.Buffer))
	for _, want := range samples() {
		for field, value := range reflect.ValueOf(want).Elem().Fields() {
			if value.IsZero() {
				t.Errorf("the sample of %T does not set %s", want, field.Name)
			}
		}
		if err := conn.Send(KindRun, want); err != nil {
			t.Fatal(err)
		}
		kind, body, err := conn.Receive()
		if err != nil || kind != KindRun {
			t.Fatal(kind, err)
		}
		got := blank(want)
		if rest, err := Decode(body, got); err != nil || len(rest) > 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v, want %+v", got, err, want)
		}
		for n := range body {
			if _, err := Decode(body[:n], blank(want)); !errors.Is(err, ErrGarbled) {
				t.Errorf("%T cut at %d: %v", want, n, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range samples() {
		f.Add(Append(nil, m))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, m := range samples() {
			if _, err := Decode(b, m); err != nil {
				continue
			}
			again := blank(m)
			if _, err := Decode(Append(nil, m), again); err != nil || !reflect.DeepEqual(m, again) {
				t.Errorf("%+v became %+v, %v", m, again, err)
			}
		}
	})
}
