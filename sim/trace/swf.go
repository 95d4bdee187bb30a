package trace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Job is one record of a log. A negative field is unknown.
type Job struct {
	Number                           int
	Submit, Wait, Run, RequestedTime time.Duration
	// Processors is the number allocated, or else the number requested.
	Processors                                        int
	Status, User, Group, Executable, Queue, Partition int
}

// ReadJobs reads a log in Standard Workload Format, and orders it by Submit.
func ReadJobs(path string) ([]Job, error) { return read(path, parseJobs) }

const swfFields = 18

func parseJobs(text string) ([]Job, error) {
	var jobs []Job
	line := 0
	for row := range strings.Lines(text) {
		line++
		if row = strings.TrimSpace(row); row == "" || row[0] == ';' {
			continue
		}
		cells := strings.Fields(row)
		if len(cells) != swfFields {
			return nil, errorAt(line, "%d fields, but a job has %d with spaces between them, and a comment starts with a semicolon", len(cells), swfFields)
		}
		var field [swfFields + 1]float64 // numbered from 1, as the format does
		for i, cell := range cells {
			n, err := strconv.ParseFloat(cell, 64)
			if err != nil || !(math.Abs(n) <= MaxTime.Seconds()) {
				return nil, errorAt(line, "field %d is %.40q: write a number up to %.0f, or -1 if it is unknown", i+1, cell, MaxTime.Seconds())
			}
			field[i+1] = n
		}
		if field[5] <= 0 {
			field[5] = field[8]
		}
		jobs = append(jobs, Job{
			Number: int(field[1]), Submit: seconds(field[2]), Wait: seconds(field[3]), Run: seconds(field[4]), Processors: int(field[5]),
			RequestedTime: seconds(field[9]), Status: int(field[11]), User: int(field[12]), Group: int(field[13]),
			Executable: int(field[14]), Queue: int(field[15]), Partition: int(field[16]),
		})
	}
	if len(jobs) == 0 {
		return nil, errorAt(max(line, 1), "the log ends without a job")
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return jobs, nil
}
