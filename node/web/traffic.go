package web

import (
	"math"
	"net/http"

	"github.com/grovegrid/grove/node/api"
	"github.com/grovegrid/grove/overlay"
)

// maxMigrations are listed, and maxCharts links come with their trips: the most recent of each.
const maxMigrations, maxCharts = 40, 24

type trafficView struct {
	Migrations []api.Migration `json:"migrations"`
	Links      []linkView      `json:"links"`
}

// linkView has times in milliseconds.
type linkView struct {
	Peer     overlay.ID `json:"peer"`
	Forecast float64    `json:"forecast"` // of the next round trip
	Measured float64    `json:"measured"` // the last one, or else the handshake
	// Error is the sum of the forecasts' errors over the sum of the measurements; null without trips.
	Error *float64     `json:"error"`
	Trips [][2]float64 `json:"trips,omitempty"` // forecast, and measured
}

func (s *server) traffic(r *http.Request) (trafficView, error) {
	moves, err := s.Node.Migrations(r.Context())
	if err != nil {
		return trafficView{}, err
	}
	delays, err := s.Node.Delays(r.Context())
	return trafficView{Migrations: moves[:min(len(moves), maxMigrations)], Links: links(delays)}, err
}

func links(delays []api.Delay) []linkView {
	views, charts := make([]linkView, len(delays)), 0
	for k, d := range delays {
		v := linkView{Peer: d.Peer, Forecast: milliseconds(d.ForecastSeconds), Measured: milliseconds(d.HandshakeSeconds)}
		var wrong, whole float64
		for _, trip := range d.Trips {
			wrong, whole = wrong+math.Abs(trip.ForecastSeconds-trip.MeasuredSeconds), whole+trip.MeasuredSeconds
			if v.Measured = milliseconds(trip.MeasuredSeconds); charts < maxCharts {
				v.Trips = append(v.Trips, [2]float64{milliseconds(trip.ForecastSeconds), v.Measured})
			}
		}
		if whole > 0 {
			v.Error = new(math.Round(wrong/whole*1e3) / 1e3)
			charts++
		}
		views[k] = v
	}
	return views
}

func milliseconds(seconds float64) float64 { return math.Round(seconds*1e6) / 1e3 }
