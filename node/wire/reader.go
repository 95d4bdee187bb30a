package wire

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/grovegrid/grove/balancer"
)

// Limits on what a peer may send. The network limits the size of a frame, and
// package job the size of a job.
const (
	// maxEntries bounds the records in all the lists of a message, or of a signed record.
	maxEntries = 1 << 18
	maxAddrs   = 256     // of one contact
	maxText    = 1 << 10 // bytes in an ID, a name, a group or an address
	maxJobID   = 32
	maxSlots   = 1 << 16 // of one node
	maxCount   = 1 << 30 // of slots, nodes or tasks in a group
	// Speeds are bounded so that work divided by one stays in range.
	minSpeed = 1e-3
	maxSpeed = 1e3
)

// reader converts and checks what came in. After an error its methods still
// return, with values that must be thrown away.
type reader struct {
	// codec is nil for this machine's own records, which are not held to the
	// rules for peers: a limit that tightens must not make a ledger unreadable.
	codec *Codec
	firstError
}

// checking reports whether there is still any point in applying a rule.
func (r *reader) checking() bool { return r.codec != nil && r.err == nil }

func (r *reader) require(ok bool, problem string) {
	if !ok && r.checking() {
		r.fail(errors.New(problem))
	}
}

func (r *reader) unmarshal(data []byte, p proto.Message) {
	if r.checking() && entries(data, p.ProtoReflect().Descriptor()) > maxEntries {
		r.fail(fmt.Errorf("its lists hold more than %d records", maxEntries))
	}
	if r.err == nil {
		r.fail(proto.Unmarshal(data, p))
	}
}

// entries counts the list entries in data without decoding them, since two bytes
// on the wire can stand for hundreds in memory. A packed list of numbers counts
// once. It stops at damage, which proto.Unmarshal then reports.
func entries(data []byte, schema protoreflect.MessageDescriptor) int {
	count := 0
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := schema.Fields().ByNumber(number); field != nil {
			if field.IsList() {
				count++
			}
			if field.Message() != nil && kind == protowire.BytesType {
				_, _, tag := protowire.ConsumeTag(data)
				body, _ := protowire.ConsumeBytes(data[tag:])
				count += entries(body, field.Message())
			}
		}
		data = data[size:]
	}
	return count
}

// within returns n, which must be from 0 to most.
func (r *reader) within(what string, n, most int64) int64 {
	if (n < 0 || n > most) && r.checking() {
		r.fail(fmt.Errorf("%s is %d, outside 0 to %d", what, n, most))
	}
	return n
}

func (r *reader) count(what string, n int64) int { return int(r.within(what, n, maxCount)) }

func (r *reader) amount(what string, n int64) int64 { return r.within(what, n, math.MaxInt64) }

func (r *reader) duration(what string, n int64) time.Duration {
	return time.Duration(r.amount(what, n))
}

// small narrows a number that has 32 bits on the wire.
func (r *reader) small(what string, n uint32) uint8 {
	if n > math.MaxUint8 {
		r.fail(fmt.Errorf("%s is %d, above %d", what, n, math.MaxUint8))
	}
	return uint8(n)
}

// between returns x, which must be from least to most, and so not NaN.
func (r *reader) between(what string, x, least, most float64) float64 {
	if ok := x >= least && x <= most; !ok && r.checking() {
		r.fail(fmt.Errorf("%s is %g, outside %g to %g", what, x, least, most))
	}
	return x
}

func (r *reader) speed(x float64) balancer.Speed {
	return balancer.Speed(r.between("a speed", x, minSpeed, maxSpeed))
}

func (r *reader) speedOrZero(x float64) balancer.Speed {
	if x == 0 {
		return 0
	}
	return r.speed(x)
}

// text returns s, which must be safe to print on a terminal or in a log. It may be empty.
func (r *reader) text(what, s string) string {
	if !r.checking() {
		return s
	}
	if len(s) > maxText {
		r.fail(fmt.Errorf("%s is longer than %d bytes", what, maxText))
	} else if !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl) {
		r.fail(fmt.Errorf("%s, %q, is not printable", what, s))
	}
	return s
}

// name is text that is not empty.
func (r *reader) name(what, s string) string {
	if s == "" && r.checking() {
		r.fail(fmt.Errorf("%s is missing", what))
	}
	return r.text(what, s)
}
