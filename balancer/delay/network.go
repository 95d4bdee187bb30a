package delay

import "math"

const (
	hidden = 6
	terms  = 6 // in a neuron's basis
	// weightBound keeps any series from overflowing the network.
	weightBound = 4
)

// A shape is the family of curves that a neuron can learn.
type shape int

const (
	sines   shape = iota // sums of 1, x, sin πx, cos πx, sin 2πx and cos 2πx
	powers               // sums of 1, x, x², x³, x⁴ and x⁵
	sigmoid              // tanh(x + bias): an ordinary neuron, which learns only its bias
)

// Learning rates, for the weights between layers and for those inside a neuron.
const (
	layerRate  = 0.005
	neuronRate = 0.004
)

// neuron responds to its input with a learned curve.
type neuron struct {
	shape   shape
	weights [terms]float64
	basis   [terms]float64 // the response's derivative by each weight, at the last input
}

func (n *neuron) respond(x float64) float64 {
	switch n.shape {
	case sines:
		sin, cos := math.Sincos(math.Pi * x)
		n.basis = [terms]float64{1, x, sin, cos, 2 * sin * cos, cos*cos - sin*sin}
	case powers:
		x = min(max(x, -1), 1) // beyond which high powers explode
		n.basis[0] = 1
		for k := 1; k < terms; k++ {
			n.basis[k] = n.basis[k-1] * x
		}
	case sigmoid:
		y := math.Tanh(x + n.weights[0])
		n.basis[0] = 1 - y*y
		return y
	}
	sum := 0.0
	for k, b := range n.basis {
		sum += n.weights[k] * b
	}
	return sum
}

// slope is the derivative of the response at the last input.
func (n *neuron) slope() float64 {
	w, b := &n.weights, &n.basis
	switch n.shape {
	case powers:
		return w[1] + 2*w[2]*b[1] + 3*w[3]*b[2] + 4*w[4]*b[3] + 5*w[5]*b[4]
	case sigmoid:
		return b[0]
	}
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
func newNetwork(s shape) network {
	var n network
	n.output = neuron{shape: s, weights: [terms]float64{1: 1}}
	for j := range n.hidden {
		n.toHidden[j][j] = 1
		n.hidden[j] = n.output
		n.toOutput[j] = math.Ldexp(0.5, -j)
	}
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
	if target != n.answer {
		n.propagate(math.Copysign(weight, target-n.answer))
	}
}

// propagate moves every weight by pull times the last answer's derivative by it.
func (n *network) propagate(pull float64) {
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

func nudge(weight, step float64) float64 { return min(max(weight+step, -weightBound), weightBound) }
