package sensor

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/mem"
)

// Memory returns the most bytes that this process and its children can have: the
// machine's memory, or their control group's limit if that is less.
func Memory() (uint64, error) {
	machine, err := mem.VirtualMemory()
	if err != nil {
		return 0, fmt.Errorf("cannot read the size of memory: %w", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil { // having no limit is an error too
		return min(limit, machine.Total), nil
	}
	return machine.Total, nil
}
