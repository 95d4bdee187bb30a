// Package doctor examines this machine and its node, and says what to do about what it finds.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/grovegrid/grove/cmd/grove/internal/local"
	"github.com/grovegrid/grove/cmd/grove/internal/show"
	"github.com/grovegrid/grove/node/client"
	"github.com/grovegrid/grove/node/config"
)

// Report is all that was found.
type Report struct {
	Works    bool           `json:"works"` // no finding is a problem
	Findings []show.Finding `json:"findings"`
}

func ok(topic, text string) show.Finding {
	return show.Finding{Topic: topic, Status: show.StatusOK, Text: text}
}

func note(topic, text, remedy string) show.Finding {
	return show.Finding{Topic: topic, Status: show.StatusNote, Text: text, Remedy: remedy}
}

func warning(topic, text, remedy string) show.Finding {
	return show.Finding{Topic: topic, Status: show.StatusWarning, Text: text, Remedy: remedy}
}

func problem(topic, text, remedy string) show.Finding {
	return show.Finding{Topic: topic, Status: show.StatusProblem, Text: text, Remedy: remedy}
}

// Examine looks at the machine and at a home, which is the usual one if dir is empty. It starts no node.
func Examine(ctx context.Context, dir string) Report {
	var found []show.Finding
	home, passedOver, err := config.ChooseHome(dir)
	if passedOver != "" {
		found = append(found, note("system node", passedOver, "to use your own node without this note, name its home with $"+config.HomeVariable))
	}
	if err != nil {
		found = append(found, problem("home", err.Error(), otherHome))
	} else {
		found = slices.Concat(found, storage(home), confinement(home), offer(home), running(ctx, home))
	}
	found = append(found, clock())
	return Report{!slices.ContainsFunc(found, func(f show.Finding) bool { return f.Status == show.StatusProblem }), found}
}

// offer tells what the machine has for tasks, by the settings of the last `grove up`.
func offer(home config.Home) []show.Finding {
	settings, err := config.LoadBackground(home, os.Getenv)
	var o config.Offer
	if err == nil {
		o, err = settings.Offer(home)
	}
	if err != nil {
		return []show.Finding{problem("settings", err.Error(), "correct the setting; `grove up --help` lists them all")}
	}
	return []show.Finding{ok("memory", show.Size(int64(o.Memory))+" for tasks"), gpus(o.GPUs)}
}

func gpus(all []config.GPU) show.Finding {
	if len(all) == 0 {
		return note("gpus", "none", "if this machine has one, install its driver, or name it with `grove up --gpu`")
	}
	for _, gpu := range all {
		for _, file := range gpu.Devices {
			if err := usable(file); err != nil {
				return warning("gpus", fmt.Sprintf("this user cannot use %s of the GPU %s: %v", file, gpu.Name, err),
					"add the user to the group that owns that file, often render or video, and log in again")
			}
		}
	}
	return ok("gpus", show.Count(len(all), "GPU")+" for jobs with --gpus")
}

// running asks the home's node, if it has one.
func running(ctx context.Context, home config.Home) []show.Finding {
	c, err := local.Dial(ctx, home)
	if errors.Is(err, client.ErrNoNode) {
		return append(state(home), note("node", "none is running, so its reach is not known", "`grove run` starts one for your own jobs, and `grove up` one for a grid"))
	}
	var found []show.Finding
	if err == nil {
		defer c.Close()
		found, err = ask(ctx, c, home.UsesSystem())
	}
	if err != nil {
		return []show.Finding{problem("node", err.Error(), "resume or end its process, and start it again with `grove up`")}
	}
	return found
}

func ask(ctx context.Context, c *client.Client, system bool) ([]show.Finding, error) {
	info, err := c.Info(ctx)
	if err != nil {
		return nil, err
	}
	if info.Starting {
		return []show.Finding{note("node", fmt.Sprintf("process %d is still starting", info.PID), "ask again in a moment")}, nil
	}
	node := ok("node", fmt.Sprintf("%s is running as process %d", info.Name, info.PID))
	if !info.Confined {
		node = note("node", node.Text+", and runs no native programs for other nodes", "if tasks can be confined here, start it from where you ran this command")
	}
	if system {
		node.Text = "the system node " + node.Text
	}
	r, err := c.Reach(ctx)
	return []show.Finding{node, reach(r)}, err
}
