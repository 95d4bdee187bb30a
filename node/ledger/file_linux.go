package ledger

import (
	bolt "go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// shed unmaps the pages that bbolt has touched, which would otherwise count as
// the node's memory until they added up to the whole file. They stay in the
// kernel's cache, and the open transaction keeps the map from moving.
func shed(tx *bolt.Tx) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}
