//go:build !linux

package cell

// Measure finds no task: there are no cells on this system.
func (s *Setup) Measure(int) (Usage, bool) { return Usage{}, false }

// Freeze does nothing: there are no cells on this system.
func (s *Setup) Freeze(int) {}

// Listed returns nothing: there are no cells on this system.
func (s *Setup) Listed() []string { return nil }

// AnswerFlushes does nothing: there are no cells on this system.
func AnswerFlushes(int) {}
