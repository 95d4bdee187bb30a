package api

import (
	"slices"
	"testing"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/wire"
)

func TestARequestHoldsTheLargestJob(t *testing.T) {
	const part = 1 << 10 // of the limit, to keep the test small
	for _, value := range []string{"", "x", string(make([]byte, 128))} {
		values := slices.Repeat([]string{value}, job.MaxValueBytes/part/(len(value)+1))
		data, err := wire.MarshalSpec(&job.Spec{Axes: []job.Axis{{List: values}}})
		if size := len(data)*part + 2*job.MaxCommandBytes; err != nil || size > MaxRequest {
			t.Errorf("values of %d bytes take %d of %d: %v", len(value), size, MaxRequest, err)
		}
	}
}
