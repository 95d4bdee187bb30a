package node

import (
	"context"
	"time"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/profile"
	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/node/core"
	"github.com/grovegrid/grove/node/ledger"
)

// outlook is what the core knows of a job beside what the ledger's summary has.
type outlook struct {
	core.Insight
	running   int
	active    bool
	safety    core.Safety
	unsettled bool // so that safety is known
}

// outlookOf returns the zero outlook for a job that is settled.
func (n *node) outlookOf(ctx context.Context, s *ledger.Summary) (o outlook, err error) {
	if !s.Settled {
		err = n.do(ctx, func() {
			o.Insight, o.active = n.core.Insight(s.ID)
			o.safety, o.unsettled = n.core.Safety(s.ID)
			o.running = n.core.RunningCount(s.ID)
		})
	}
	return o, err
}

// explained returns a job's status with all that was learned of it, whether or not it has ended.
func (n *node) explained(ctx context.Context, s *ledger.Summary) (api.Status, core.Insight, error) {
	o, err := n.outlookOf(ctx, s)
	if err == nil && !o.active {
		o.Insight, err = n.ledger.Insight(s.ID)
	}
	status := n.newStatus(ctx, s, o)
	status.Estimate, status.Behaviour = estimateOf(o.Insight, n.Speed), behaviourOf(o.Profile)
	return status, o.Insight, err
}

// remainingSeconds is coarse, so that a watch has no news each time that it looks.
func remainingSeconds(in core.Insight) float64 {
	const step = 100 * time.Millisecond
	return (in.Remaining + step - 1).Truncate(step).Seconds()
}

func estimateOf(in core.Insight, speed balancer.Speed) *api.Estimate {
	e := &api.Estimate{ExpectedSeconds: in.Work.At(speed).Seconds(), UpperSeconds: in.Upper.At(speed).Seconds()}
	switch in.Basis {
	case core.BasisHistory:
		e.Basis = api.BasisHistory
	case core.BasisTasks:
		e.Basis = api.BasisTasks
	default:
		return nil
	}
	return e
}

// behaviourOf returns nil if no task was sampled, or if a newer Grove stored the profile.
func behaviourOf(stored []byte) *api.Behaviour {
	var p profile.Profile
	if p.UnmarshalBinary(stored) != nil {
		return nil
	}
	s := p.Summary()
	if len(s.States) == 0 {
		return nil
	}
	b := &api.Behaviour{
		Description: s.String(), Transitions: s.Transitions, PeakMemory: int64(s.PeakMemory),
		Shares: api.TimeShares{Compute: s.Compute, IO: s.IO, Communication: s.Communication},
	}
	for _, state := range s.States {
		b.States = append(b.States, api.BehaviourState{Label: state.Label.String(), Seconds: state.Time.Seconds(), Share: state.Share})
	}
	return b
}
