package wasm

import (
	"io/fs"
	"os"
	"slices"

	"github.com/grovegrid/grove/node/runner/cell"
)

const (
	// maxOpen is the most files and folders that a task may have open. With its own
	// files, a host stays below 256, the lowest limit that a system sets by default.
	maxOpen = 200
	// entryCost is charged for each file and folder, which bounds their number too.
	entryCost = 4 << 10
)

// disk accounts for one task's open files, and for the space that it takes in all its folders.
type disk struct {
	roots   []*os.Root
	open    []*file
	room    int64
	created bool // the task has made a file or folder
}

// take ends the task unless it has that much room left. A negative size gives room back.
func (d *disk) take(size int64) {
	if size > d.room {
		panic(excess(cell.OutOfDisk))
	}
	d.room -= size
}

// create charges for an entry, if make succeeds in making it.
func (d *disk) create(make func() error) error {
	d.take(entryCost)
	err := make()
	if d.created = true; err != nil {
		d.take(-entryCost)
	}
	return err
}

// removed gives back the room of an entry that has lost its name, once it is not open either.
func (d *disk) removed(info fs.FileInfo) {
	if k := slices.IndexFunc(d.open, func(f *file) bool { return os.SameFile(f.opened, info) }); k >= 0 {
		d.open[k].nameless = true
	} else if d.take(-entryCost); info.Mode().IsRegular() {
		d.take(-info.Size())
	}
}

func (d *disk) close() {
	for len(d.open) > 0 {
		_ = d.open[0].Close()
	}
	for _, root := range d.roots {
		_ = root.Close()
	}
}
