package trace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/grovegrid/grove/balancer/lazy"
)

// A Job is one record of a log. A negative field is unknown.
type Job struct {
	Number                           int
	Submit, Wait, Run, RequestedTime time.Duration
	// Processors is the number allocated, or else the number requested.
	Processors                                        int
	Status, User, Group, Executable, Queue, Partition int
}

// A Log is the record of one machine's jobs.
type Log struct {
	// Processors is the header's MaxProcs, or else its MaxNodes, or else 0.
	Processors int
	Jobs       []Job // ordered by Submit
}

// ReadLog reads a log in Standard Workload Format.
func ReadLog(path string) (Log, error) { return read(path, parseLog) }

// ReadJobs reads only the jobs of a log.
func ReadJobs(path string) ([]Job, error) {
	log, err := ReadLog(path)
	return log.Jobs, err
}

const swfFields = 18

// machineSize matches a header's count, which the sizes of partitions or a remark may follow.
var machineSize = lazy.Regexp(`(?i)^[;\s]*Max(Procs|Nodes)\s*:\s*(\d{1,9})(?:$|[^\d.,]|[.,](?:$|\D))`)

func parseLog(text string) (Log, error) {
	var jobs []Job
	var cells []string
	var line, processors, nodes int
	for row := range strings.Lines(text) {
		line++
		if row = strings.TrimSpace(row); row == "" || row[0] == ';' {
			if size := machineSize().FindStringSubmatch(row); size != nil {
				count, _ := strconv.Atoi(size[2]) // nine digits at most
				if strings.EqualFold(size[1], "Procs") {
					processors = cmp.Or(processors, count)
				} else {
					nodes = cmp.Or(nodes, count)
				}
			}
			continue
		}
		cells = slices.AppendSeq(cells[:0], strings.FieldsSeq(row))
		if len(cells) != swfFields {
			return Log{}, errorAt(line, "%d fields, but a job has %d with spaces between them, and a comment starts with a semicolon", len(cells), swfFields)
		}
		var field [swfFields + 1]float64 // numbered from 1, as the format does
		for i, cell := range cells {
			n, err := strconv.ParseFloat(cell, 64)
			if err != nil || !(math.Abs(n) <= MaxTime.Seconds()) {
				return Log{}, errorAt(line, "field %d is %.40q: write a number up to %.0f, or -1 if it is unknown", i+1, cell, MaxTime.Seconds())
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
		return Log{}, errorAt(max(line, 1), "the log ends without a job")
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return Log{cmp.Or(processors, nodes), jobs}, nil
}
