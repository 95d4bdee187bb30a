package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/grovegrid/grove/balancer"
	"github.com/grovegrid/grove/balancer/lazy"
	"github.com/grovegrid/grove/node/job"
)

var sizePattern = lazy.Regexp(`^(\d+(?:\.\d+)?) ?(?:([KMGT])I?B?|B)$`)

// ParseSize reads a size such as 512M or 1.5GB. Units are powers of 1024 however they
// are spelled. A bare number is refused, as some tools take it for bytes and others for megabytes.
func ParseSize(text string) (balancer.Bytes, error) {
	if text == "0" {
		return 0, nil
	}
	m := sizePattern().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if m == nil {
		return 0, fmt.Errorf("%.40q is not a size: write a number and its unit, such as 512M or 4G", text)
	}
	size, _ := strconv.ParseFloat(m[1], 64) // too many digits give +Inf
	if m[2] != "" {
		size *= float64(int64(1024) << (10 * strings.Index("KMGT", m[2])))
	}
	if size > float64(job.MaxSize) {
		return 0, fmt.Errorf("%.40q is too large: the limit is %dT", text, job.MaxSize>>40)
	}
	return balancer.Bytes(size), nil
}
