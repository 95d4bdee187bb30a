package place

import (
	"cmp"
	"math"
	"time"

	"github.com/grovegrid/grove/balancer"
)

// typical stands in for links that nothing has measured.
var typical = Network{
	Cluster: Link{200 * time.Microsecond, 125e6},
	Site:    Link{time.Millisecond, 125e6},
	Grid:    Link{50 * time.Millisecond, 12.5e6},
}

// or fills what l leaves unknown. A negative forecast is no forecast.
func (l Link) or(other Link) Link {
	if l.Delay <= 0 {
		l.Delay = other.Delay
	}
	if !(l.Bandwidth > 0) {
		l.Bandwidth = other.Bandwidth
	}
	return l
}

// carry returns the seconds until the last of so many bytes has arrived.
func (l Link) carry(bytes float64) float64 { return float64(l.Delay)*0.5e-9 + bytes/l.Bandwidth }

const (
	assumedWork  = balancer.Work(time.Minute)
	assumedShare = 0.1 // of communication
	// leastShare bounds a learned share on both sides. Samples can miss rare messages.
	leastShare = 1e-4
)

// demand is a job with nothing unknown. Its times are in seconds at speed 1.
type demand struct {
	Graph
	slots   int
	memory  balancer.Bytes
	works   []balancer.Work // nil if all are equal
	mean    float64         // of a rank's work
	talk    float64         // the share of communication, in computing and communication
	steps   float64
	message float64
}

// demand fills in what is unknown. A share of communication is taken to hold on
// a typical cluster, and to be half delay and half bytes.
func (j *Job) demand() demand {
	d := demand{
		Graph: j.Pattern.Among(j.Ranks), slots: max(j.Slots, 1), memory: j.Memory,
		mean: seconds(cmp.Or(j.Work, assumedWork)), talk: assumedShare, steps: float64(j.Steps), message: float64(j.Message),
	}
	if len(j.Works) > 0 {
		d.works, d.mean = j.Works, 0
		for _, w := range j.Works {
			d.mean += seconds(w) / float64(j.Ranks)
		}
	}
	lan, peers := typical.Cluster, float64(d.degree())
	if learned := j.Compute + j.Communication; learned > 0 {
		d.talk = min(max(j.Communication/learned, leastShare), 1-leastShare)
	} else if j.Steps > 0 {
		talking := d.steps * lan.carry(peers*d.message)
		d.talk = talking / (talking + d.mean)
	}
	if j.Steps == 0 {
		half := d.mean * d.talk / (1 - d.talk) / 2
		d.steps = max(math.Round(half/lan.carry(0)), 1)
		d.message = cmp.Or(float64(j.Sent), half*lan.Bandwidth) / d.steps / peers
	}
	return d
}

func (d *demand) work(rank int) float64 {
	if d.works == nil {
		return d.mean
	}
	return seconds(d.works[rank])
}

func seconds(w balancer.Work) float64 { return float64(w) / float64(time.Second) }

// Shares returns a Job's Compute and Communication, for ranks that sent so many
// bytes while they computed for so many seconds, of which one is above 0.
func Shares(computed, sent float64) (compute, communication float64) {
	talked := 2 * sent / typical.Cluster.Bandwidth // half is delay
	return computed / (computed + talked), talked / (computed + talked)
}
