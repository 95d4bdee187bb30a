//go:build !amd64 && !arm64

package cell

import (
	"errors"
	"runtime"
)

// Only a confined cell makes these calls.
const sysShmctl, sysMsgctl, sysSemctl = 0, 0, 0

func (s *Setup) filterCalls(bool) error {
	return errors.New("there is none for " + runtime.GOARCH)
}
