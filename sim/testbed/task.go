package testbed

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/sim/scenario"
)

// sleepScript sleeps for $1 microseconds of work at the speed of its node. It forks
// nothing. $SPEEDS holds //NAME/MILLIONTHS for each node; no name has a slash.
const sleepScript = `s=${SPEEDS#*"//$GROVE_NODE/"}; t=$(($1*1000000/${s%%/*})); f=$((1000000+t%1000000)); exec sleep $((t/1000000)).${f#1}`

// maxWork keeps the script's arithmetic within 64 bits.
const maxWork = 100 * 24 * time.Hour

// specOf returns job j of the world as its origin would be given it.
func specOf(w *scenario.World, j int) (*job.Spec, error) {
	described := w.Jobs[j]
	spec := &job.Spec{Name: described.Name, Path: SystemPath()}
	if len(described.Command) > 0 {
		program, err := exec.LookPath(described.Command[0])
		if err != nil && !errors.Is(err, exec.ErrDot) {
			return nil, err
		}
		if spec.Program, err = filepath.Abs(program); err != nil {
			return nil, err
		}
		spec.Args, spec.Axes = described.Command, []job.Axis{{First: 1, Step: 1, Count: uint32(described.Tasks)}}
		return spec, spec.Validate()
	}
	works := make([]string, described.Tasks)
	for i := range works {
		work := min(time.Duration(w.Work(j, job.Index(i+1))), maxWork)
		works[i] = strconv.FormatInt(work.Microseconds(), 10)
	}
	var speeds strings.Builder
	for _, n := range w.Nodes {
		fmt.Fprintf(&speeds, "//%s/%.0f", n.Name, max(n.Speed*1e6, 1))
	}
	spec.Program, spec.Args = job.ShellPath, []string{"sh", "-c", sleepScript, "sh", "{}"}
	spec.Axes, spec.Env = []job.Axis{{List: works}}, []string{"SPEEDS=" + speeds.String()}
	return spec, spec.Validate()
}
