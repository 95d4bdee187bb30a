package report

import "math"

const confidence = 0.95

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// halfWidth returns how far the mean's confidence interval reaches either way, or 0 for one value.
func halfWidth(values []float64) float64 {
	n := len(values)
	if n < 2 {
		return 0
	}
	// Measured from the first value, so that equal values give exactly 0.
	shifted := make([]float64, n)
	for k, v := range values {
		shifted[k] = v - values[0]
	}
	centre, squares := mean(shifted), 0.0
	for _, v := range shifted {
		squares += (v - centre) * (v - centre)
	}
	return studentT(n-1) * math.Sqrt(squares/float64(n-1)/float64(n))
}

// pairedRatio returns the mean of values over that of base, and the half-width of its
// interval by the delta method. Whatever a seed does to both in proportion cancels out.
func pairedRatio(values, base []float64) (ratio, half float64) {
	ratio = mean(values) / mean(base)
	residuals := make([]float64, len(values))
	for k := range values {
		residuals[k] = values[k] - ratio*base[k]
	}
	return ratio, halfWidth(residuals) / mean(base)
}

// studentT returns the t that Student's distribution stays within, either way, with the
// chance confidence. It bisects on the angle whose tangent is t / sqrt(freedom).
func studentT(freedom int) float64 {
	low, high := 0.0, math.Pi/2
	for range 60 {
		if middle := (low + high) / 2; chanceWithin(middle, freedom) < confidence {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Sqrt(float64(freedom)) * math.Tan(low)
}

// chanceWithin sums the finite series that the distribution has for whole degrees of freedom.
func chanceWithin(angle float64, freedom int) float64 {
	sin, cos := math.Sincos(angle)
	odd := freedom % 2
	sum, term := 0.0, math.Pow(cos, float64(odd))
	for power := odd; power <= freedom-2; power += 2 {
		sum += term
		term *= cos * cos * float64(power+1) / float64(power+2)
	}
	if odd == 1 {
		return (angle + sin*sum) * 2 / math.Pi
	}
	return sin * sum
}
