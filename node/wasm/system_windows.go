package wasm

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func reserve(size int) ([]byte, error) {
	at, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, at)), size), nil
}

func commit(pages []byte) error {
	_, err := windows.VirtualAlloc(uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), windows.MEM_COMMIT, windows.PAGE_READWRITE)
	return err
}

func release(reserved []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&reserved[0])), 0, windows.MEM_RELEASE)
}

func processorTime() (total time.Duration) {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	for _, t := range []windows.Filetime{kernel, user} {
		total += time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
	}
	return total
}

// takeIdlePriority leaves out the background mode, which would also cap the
// process's resident memory.
func takeIdlePriority() error {
	return windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS)
}
