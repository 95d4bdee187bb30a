package cell

import "golang.org/x/sys/unix"

const (
	auditArch = unix.AUDIT_ARCH_AARCH64
	sysChmod  = 1<<30 - 1 // there is no such call
)

var oldMetadataCalls []uint32

var oldCreatingCalls []modeCall
