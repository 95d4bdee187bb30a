package delay

import (
	"math"
	"testing"
)

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-6) {
		t.Errorf("%s is %.8f, want %.8f", what, got, want)
	}
}

func TestNeuronByHand(t *testing.T) {
	// At x = 1/2 the basis is 1, 1/2, 1, 0, 0, -1, and its derivative 0, 1, 0, -π, -2π, 0.
	n := neuron{weights: [terms]float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6}}
	near(t, "the response", n.respond(0.5), 0.1+0.1+0.3-0.6)
	near(t, "the slope", n.slope(), 0.2-0.4*math.Pi-math.Pi)
	n.adapt(0.1)
	for k, want := range []float64{0.2, 0.25, 0.4, 0.4, 0.5, 0.5} {
		near(t, "an adapted weight", n.weights[k], want)
	}
}

func TestSquashByHand(t *testing.T) {
	near(t, "squash(-3)", squash(-3), -0.75)
	near(t, "stretch(-0.75)", stretch(-0.75), -3)
	near(t, "stretch(2)", stretch(2), 2000)
}

func TestTrainingFollowsTheGradient(t *testing.T) {
	inputs := [window]float64{0.3, -0.5, 0.1, 0.7, -0.2, 0}
	before := newNetwork(sines)
	near(t, "the first answer", before.forward(inputs), 0.3/2-0.5/4+0.1/8+0.7/16-0.2/32)
	before.output.weights = [terms]float64{0.1, 0.9, 0.2, -0.1, 0.05, 0.1}
	before.hidden[1].weights = [terms]float64{-0.1, 0.8, -0.2, 0.3, 0.1, -0.05}
	after := before
	after.train(after.forward(inputs)+5, 1)

	for _, c := range []struct {
		name   string
		rate   float64
		weight func(*network) *float64
	}{
		{"to a hidden neuron", layerRate, func(n *network) *float64 { return &n.toHidden[1][3] }},
		{"to the output", layerRate, func(n *network) *float64 { return &n.toOutput[1] }},
		{"in a hidden neuron", neuronRate, func(n *network) *float64 { return &n.hidden[1].weights[2] }},
		{"in the output", neuronRate, func(n *network) *float64 { return &n.output.weights[5] }},
	} {
		const h = 1e-5
		up, down := before, before
		*c.weight(&up) += h
		*c.weight(&down) -= h
		gradient := (up.forward(inputs) - down.forward(inputs)) / (2 * h)
		near(t, "the step of a weight "+c.name, (*c.weight(&after)-*c.weight(&before))/c.rate, gradient)
	}
}

func TestThePanelFallsBackOnASteadyClimb(t *testing.T) {
	f, d := New(100*ms), 100*ms
	for range 20 {
		d += 10 * ms
		f.Observe(d)
	}
	if f.Predict() != d {
		t.Errorf("got %v, want the last value, %v", f.Predict(), d)
	}
}
