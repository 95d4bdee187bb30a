package delay

import "math"

const (
	hidden = 6
	// terms counts a neuron's basis: 1, x, sin πx, cos πx, sin 2πx and cos 2πx.
	terms = 6
)

// Learning rates, for the weights between layers and for those inside a neuron.
const (
	layerRate  = 0.005
	neuronRate = 0.004
)

// neuron responds to its input with a learned sum of basis functions.
type neuron struct {
	weights [terms]float64
	basis   [terms]float64 // at the last input
}

func (n *neuron) respond(x float64) float64 {
	sin, cos := math.Sincos(math.Pi * x)
	n.basis = [terms]float64{1, x, sin, cos, 2 * sin * cos, cos*cos - sin*sin}
	sum := 0.0
	for k, b := range n.basis {
		sum += n.weights[k] * b
	}
	return sum
}

// slope is the derivative of the response at the last input.
func (n *neuron) slope() float64 {
	w, b := &n.weights, &n.basis
	return w[1] + math.Pi*(w[2]*b[3]-w[3]*b[2]) + 2*math.Pi*(w[4]*b[5]-w[5]*b[4])
}

// adapt is the LMS rule: each weight moves by step times its own basis function.
func (n *neuron) adapt(step float64) {
	for k, b := range n.basis {
		n.weights[k] = nudge(n.weights[k], step*b)
	}
}

// network has a window of inputs, one hidden layer and one output neuron.
type network struct {
	toHidden [hidden][window]float64
	hidden   [hidden]neuron
	toOutput [hidden]float64
	output   neuron

	// The last forward pass, which train corrects.
	inputs    [window]float64
	responses [hidden]float64
	answer    float64
}

// newNetwork starts as a weighted mean that favours the newest inputs. Giving
// each hidden neuron an input of its own sets them apart without randomness.
func newNetwork() network {
	var n network
	for j := range n.hidden {
		n.toHidden[j][j] = 1
		n.hidden[j].weights[1] = 1
		n.toOutput[j] = math.Ldexp(0.5, -j)
	}
	n.output.weights[1] = 1
	return n
}

func (n *network) forward(inputs [window]float64) float64 {
	n.inputs = inputs
	total := 0.0
	for j := range n.hidden {
		sum := 0.0
		for i, x := range inputs {
			sum += n.toHidden[j][i] * x
		}
		n.responses[j] = n.hidden[j].respond(sum)
		total += n.toOutput[j] * n.responses[j]
	}
	n.answer = n.output.respond(total)
	return n.answer
}

// train takes one step down the gradient of weight × |target − answer|. With an
// absolute error a spike pulls no harder than any other sample.
func (n *network) train(target, weight float64) {
	if target == n.answer {
		return
	}
	pull := math.Copysign(weight, target-n.answer)
	atOutput := pull * n.output.slope()
	n.output.adapt(neuronRate * pull)
	for j := range n.hidden {
		atResponse := atOutput * n.toOutput[j]
		atHidden := atResponse * n.hidden[j].slope()
		n.toOutput[j] = nudge(n.toOutput[j], layerRate*atOutput*n.responses[j])
		n.hidden[j].adapt(neuronRate * atResponse)
		for i, x := range n.inputs {
			n.toHidden[j][i] = nudge(n.toHidden[j][i], layerRate*atHidden*x)
		}
	}
}

// nudge moves a weight within fixed bounds, so that no series can overflow the network.
func nudge(weight, step float64) float64 {
	const bound = 4
	return min(max(weight+step, -bound), bound)
}
