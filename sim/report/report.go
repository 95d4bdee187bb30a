package report

import (
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/grovegrid/grove/sim"
)

// A Report is what an experiment measured.
type Report struct {
	Scenario  string
	FirstSeed uint64
	Series    []Series // in the order that the policies were named
}

// A Series is one policy's runs. Of each it keeps little, however large the scenario.
type Series struct {
	Runs []sim.Measures // by seed

	responses histogram // of all runs
	load      heatMap   // of the first
}

// add takes the runs in any order, to the same effect.
func (s *Series) add(run int, out *sim.Outcome) {
	s.Runs[run] = out.Measures
	s.responses.add(out.Responses)
	if run == 0 {
		s.load = newHeatMap(out.Load, out.LoadStep)
	}
}

// Policy returns the policy's name.
func (s Series) Policy() string { return s.Runs[0].Policy }

// A measure picks one figure of a run.
type measure func(sim.Measures) float64

func (s Series) values(of measure) []float64 {
	values := make([]float64, len(s.Runs))
	for k, run := range s.Runs {
		values[k] = of(run)
	}
	return values
}

func (s Series) meanTasks() float64 {
	return mean(s.values(func(m sim.Measures) float64 { return float64(m.Tasks) }))
}

// MarshalJSON writes the keys of sim.Measures with their means. With several runs it
// adds their number as seeds, and the half-widths of the means' intervals as ci95.
func (s Series) MarshalJSON() ([]byte, error) {
	measures := reflect.TypeFor[sim.Measures]()
	text := fmt.Appendf(nil, `{"policy":%q,"nodes":%d,"tasks":%.0f,`, s.Policy(), s.Runs[0].Nodes, math.Round(s.meanTasks()))
	text = s.appendFields(text, measures, nil, mean)
	if len(s.Runs) > 1 {
		text = fmt.Appendf(text, `,"seeds":%d,"ci95":{`, len(s.Runs))
		text = append(s.appendFields(text, measures, nil, halfWidth), '}')
	}
	return append(text, '}'), nil
}

// appendFields writes a statistic of each field of the struct that path leads to in
// sim.Measures. Going by reflection keeps the keys in one place, though counts become means.
func (s Series) appendFields(text []byte, t reflect.Type, path []int, statistic func([]float64) float64) []byte {
	for i := range t.NumField() {
		field, path := t.Field(i), append(path[:len(path):len(path)], i)
		key := field.Tag.Get("json")
		if key == "policy" || key == "nodes" || key == "tasks" {
			continue
		}
		text = fmt.Appendf(text, "%q:", key)
		if field.Type.Kind() == reflect.Struct {
			text = append(s.appendFields(append(text, '{'), field.Type, path, statistic), '}')
		} else {
			figure := statistic(s.values(func(m sim.Measures) float64 {
				return reflect.ValueOf(m).FieldByIndex(path).Convert(reflect.TypeFor[float64]()).Float()
			}))
			text = strconv.AppendFloat(text, figure, 'f', -1, 64)
		}
		text = append(text, ',')
	}
	return text[:len(text)-1]
}
