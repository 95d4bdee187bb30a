//go:build !linux

package p2p

// A bulletin is never quiet here, so the interfaces are listed at every look.
type bulletin struct{}

func openBulletin() bulletin { return bulletin{} }
func (bulletin) quiet() bool { return false }
func (bulletin) close()      {}
