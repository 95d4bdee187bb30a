package transfer

import "time"

const (
	// fastLink is the rate, in bytes a second, that zstd on one core cannot keep up with.
	fastLink = 200e6
	// linkMemory is roughly how many bytes the link's rate is taken over. Writes stall
	// in bursts, so it must be several times the stream's window.
	linkMemory = 64 << 20
	// maxRest is the most frames that pass between two tries of data that did not compress.
	maxRest = 64
)

// pace compresses for as long as that saves more time on the link than it takes.
type pace struct {
	bytes   float64
	stalled time.Duration // in writing them
	rest    int           // frames to leave as they are
	backoff int
}

func (p *pace) sent(bytes int, took time.Duration) {
	if p.bytes, p.stalled = p.bytes+float64(bytes), p.stalled+took; p.bytes > linkMemory {
		p.bytes, p.stalled = p.bytes/2, p.stalled/2
	}
}

func (p *pace) worthCompressing() bool {
	if p.rest > 0 {
		p.rest--
		return false
	}
	return p.bytes < fastLink*p.stalled.Seconds()
}

func (p *pace) compressed(before, after int, took time.Duration) {
	if saved := float64(before-after) / p.bytes * p.stalled.Seconds(); saved > took.Seconds() {
		p.backoff = 0
		return
	}
	p.rest, p.backoff = p.backoff, min(2*p.backoff+1, maxRest)
}
