//go:build amd64 || arm64

package cell

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// action is what seccomp does with a system call.
type action uint32

const (
	allow action = unix.SECCOMP_RET_ALLOW
	ask   action = unix.SECCOMP_RET_USER_NOTIF // the guard decides
	deny         = unix.SECCOMP_RET_ERRNO | action(unix.EPERM)
	// ignore skips the call, and reports success.
	ignore action = unix.SECCOMP_RET_ERRNO
	// absent makes programs fall back on an older call.
	absent      = unix.SECCOMP_RET_ERRNO | action(unix.ENOSYS)
	unsupported = unix.SECCOMP_RET_ERRNO | action(unix.EOPNOTSUPP)
)

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// clause is a test of one argument, which ends the filter if it holds. Only the
// low 32 bits are read, as the kernel does for every argument tested here.
type clause []unix.SockFilter

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(yes), Jf: uint8(no)}
}

func (a action) code() unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: uint32(a)}
}

func ifIs(arg uint32, a action, values ...uint32) clause {
	c := clause{load(offsetArgs + 8*arg)}
	for _, v := range values {
		c = append(c, jump(unix.BPF_JEQ, v, 0, 1), a.code())
	}
	return c
}

func ifIsNot(arg uint32, a action, value uint32) clause {
	return clause{load(offsetArgs + 8*arg), jump(unix.BPF_JEQ, value, 1, 0), a.code()}
}

func ifHasAny(arg uint32, a action, bits uint32) clause {
	return clause{load(offsetArgs + 8*arg), jump(unix.BPF_JSET, bits, 0, 1), a.code()}
}

func ifMaskedIs(arg uint32, a action, mask, value uint32) clause {
	return clause{
		load(offsetArgs + 8*arg),
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask},
		jump(unix.BPF_JEQ, value, 0, 1), a.code(),
	}
}

// filter is a seccomp program. A call that no rule names is allowed.
type filter []unix.SockFilter

// newFilter refuses the other calling conventions, which number calls differently.
func newFilter() filter {
	const x32 = 1 << 30
	return filter{
		load(offsetArch), jump(unix.BPF_JEQ, auditArch, 1, 0), absent.code(),
		load(offsetCall), jump(unix.BPF_JGE, x32, 0, 1), absent.code(),
	}
}

// rule decides a call by the first clause that holds, or else by otherwise.
func (f *filter) rule(call uint32, otherwise action, clauses ...clause) {
	var body []unix.SockFilter
	for _, c := range clauses {
		body = append(body, c...)
	}
	body = append(body, otherwise.code())
	*f = append(append(*f, jump(unix.BPF_JEQ, call, 0, len(body))), body...)
}

func (f *filter) always(a action, calls ...uint32) {
	for _, call := range calls {
		f.rule(call, a)
	}
}

// install filters the calling thread. With the flag for it, it returns the
// descriptor on which questions arrive.
func (f filter) install(flags uintptr) (int, error) {
	f = append(f, allow.code())
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	// Kernels before 5.16 would otherwise slow tasks down with a defence that
	// serves only sandboxes within one process.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
