package ledger

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
	"runtime"

	bolt "go.etcd.io/bbolt"

	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/job"
)

// The names of buckets and keys.
var (
	bucketNode      = []byte("node")
	bucketOrder     = []byte("order")
	bucketJobs      = []byte("jobs")
	bucketParcels   = []byte("parcels")
	bucketFarewells = []byte("farewells")
	topBuckets      = [][]byte{bucketNode, bucketOrder, bucketJobs, bucketParcels, bucketFarewells}

	keyFormat  = []byte("format")
	keyProfile = []byte("profile")
	keyPeers   = []byte("peers")
	keyPlace   = []byte("place")

	// Inside a job's bucket. The manifest has a bucket to itself because it can
	// be megabytes, and bbolt rewrites a whole page to change one of its keys.
	bucketManifest = []byte("manifest")
	bucketResults  = []byte("results")
	bucketIndex    = []byte("index")
	bucketTries    = []byte("tries")
	keyManifest    = []byte("manifest")
	keyState       = []byte("state")
	keyInsight     = []byte("insight")
	keySummary     = []byte("summary")
)

func indexKey(i job.Index) []byte { return binary.BigEndian.AppendUint32(nil, uint32(i)) }

func indexOf(key []byte) job.Index { return job.Index(binary.BigEndian.Uint32(key)) }

func serialKey(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func parcelKey(b *job.Batch) string { return string(b.Job) + "/" + string(serialKey(uint64(b.ID))) }

func farewellKey(f core.Farewell) []byte { return []byte(string(f.Job) + "/" + string(f.To.ID)) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers the key too, since bbolt checks only its two meta pages.
func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, data)
}

func seal(key, data []byte) []byte { return binary.BigEndian.AppendUint32(data, checksum(key, data)) }

// put stores the encoding of v, followed by a checksum.
func put[T any](b *bolt.Bucket, key []byte, v T, marshal func(T) ([]byte, error)) error {
	data, err := marshal(v)
	if err != nil {
		return err
	}
	return b.Put(key, seal(key, data))
}

// get reads a record that must exist.
func get[T any](b *bolt.Bucket, key []byte, unmarshal func([]byte) (T, error)) (T, error) {
	return decode(key, b.Get(key), unmarshal)
}

func decode[T any](key, record []byte, unmarshal func([]byte) (T, error)) (v T, err error) {
	end := len(record) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(record[end:]) != checksum(key, record[:end]) {
		return v, damage("a record is missing or fails its checksum")
	}
	if v, err = unmarshal(record[:end]); err != nil {
		return v, damage(err.Error())
	}
	return v, nil
}

func toJSON[T any](v T) ([]byte, error) { return json.Marshal(v) }

func fromJSON[T any](data []byte) (v T, err error) {
	err = json.Unmarshal(data, &v)
	return v, err
}

// entry is a task's line in its job's index: where its result is, and enough
// of that result to restart the job without reading it.
type entry struct {
	arrival   uint64
	try       uint32
	succeeded bool
}

func marshalEntry(e entry) ([]byte, error) {
	data := binary.BigEndian.AppendUint32(serialKey(e.arrival), e.try)
	if e.succeeded {
		return append(data, 1), nil
	}
	return append(data, 0), nil
}

func unmarshalEntry(data []byte) (entry, error) {
	if len(data) != 13 {
		return entry{}, errors.New("an index entry has the wrong length")
	}
	return entry{binary.BigEndian.Uint64(data), binary.BigEndian.Uint32(data[8:]), data[12] == 1}, nil
}

// syncDir makes a rename durable. Windows cannot sync a directory.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
