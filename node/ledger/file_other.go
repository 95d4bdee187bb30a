//go:build !linux

package ledger

import bolt "go.etcd.io/bbolt"

func shed(*bolt.Tx) {}
