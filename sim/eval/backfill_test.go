package eval

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/grovegrid/grove/balancer/backfill"
)

func request(number, submit, run, processors, requested, user int) string {
	return fmt.Sprintf("%d %d -1 %d %d -1 -1 -1 %d -1 1 %d 1 1 1 1 -1 -1\n", number, submit, run, processors, requested, user)
}

func TestBackfillByHand(t *testing.T) {
	log := "; MaxProcs: 4\n" + request(1, 100, 3600, 2, 3600, 1) + request(2, 100, 1800, 4, 2000, 2) +
		request(3, 100, 5, 1, -1, 3) + // taken to need 12 hours
		request(4, 1900, 900, 2, 1800, 4) +
		request(5, 2000, 0, 1, 10, 1) + request(6, 2000, 10, 5, 10, 1) + request(7, 2000, 10, -1, 10, 1) // all left out
	r := evaluate(t, Backfill(), "easy", log)
	wantRows(t, r, "job,submit,start,run,procs\n1,100,100,3600,2\n2,100,3700,1800,4\n3,100,5500,5,1\n4,1900,1900,900,2\n")
	wantValues(t, r.Overall[0], (1+3+540.5+1)/4, 1, 2.5/4, 1.5, 1, 4, 3)
	wantRows(t, evaluate(t, Backfill(), "fcfs", log), "job,submit,start,run,procs\n1,100,100,3600,2\n2,100,3700,1800,4\n3,100,5500,5,1\n4,1900,5500,900,2\n")
}

func TestLogsThatCannotBeScheduled(t *testing.T) {
	long := request(1, 0, 3e9, 1, 1, 1)
	for log, cause := range map[string]string{
		long: `add a line such as "; MaxProcs`,
		"; MaxProcs: 2\n" + request(1, 0, 9, 3, 1, 1): "1 to 2 processors",
		"; MaxProcs: 1\n" + long + long + long:        "where the clock ends",
	} {
		if _, err := Backfill().Evaluate(backfill.Default, []string{write(t, "log", log)}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

const logJobs, logProcessors = 300, 16

// randomLog is a busy log with bursts, and with requests that are absent, short or long.
// Each job runs longer by what longer says of it.
func randomLog(seed uint64, longer func(job int) int) string {
	random, submit := rand.New(rand.NewPCG(seed, 1)), 0
	var text strings.Builder
	fmt.Fprintf(&text, "; MaxProcs: %d\n", logProcessors)
	for job := range logJobs {
		submit += random.IntN(2) * random.IntN(200)
		user := random.IntN(8)
		run := 1 + random.IntN(4<<user) + longer(job)
		text.WriteString(request(job, submit, run, 1+random.IntN(1<<random.IntN(5)), random.IntN(3)*random.IntN(600), user))
	}
	return text.String()
}

// scheduleOf returns the columns job, submit, start, run and procs.
func scheduleOf(t *testing.T, policy, log string) [][]float64 {
	t.Helper()
	return evaluate(t, Backfill(), policy, log).Files[0].rows
}

func TestSchedulesAreValid(t *testing.T) {
	for seed := range uint64(8) {
		for _, policy := range backfill.Names() {
			rows := scheduleOf(t, policy, randomLog(seed, func(int) int { return 0 }))
			submit, start, run, processors := rows[1], rows[2], rows[3], rows[4]
			if len(start) != logJobs || slices.Equal(start, submit) || slices.IsSorted(start) != (policy == "fcfs") {
				t.Fatalf("%s, seed %d: jobs are missing, or none waits, or their order is wrong", policy, seed)
			}
			busy := func(at float64) (sum float64) {
				for i := range start {
					sum += processors[i] * indicator(start[i] <= at && at < start[i]+run[i])
				}
				return sum
			}
			for i := range start {
				if start[i] < submit[i] || busy(start[i]) > logProcessors || start[i] > submit[i] && busy(start[i]-0.5) == 0 {
					t.Fatalf("%s, seed %d: job %d starts early, without processors, or after an idle spell", policy, seed, i)
				}
			}
		}
	}
}

// Making the jobs longer that had not ended at some moment must change nothing up to then.
func TestNoPolicySeesTheFuture(t *testing.T) {
	for seed := range uint64(4) {
		for _, policy := range backfill.Names() {
			rows := scheduleOf(t, policy, randomLog(seed, func(int) int { return 0 }))
			start, run, turn := rows[2], rows[3], rows[1][logJobs/2]
			changed := scheduleOf(t, policy, randomLog(seed, func(job int) int { return int(indicator(start[job]+run[job] > turn)) * (job%7*100 + 1) }))[2]
			for job := range start {
				if min(start[job], changed[job]) <= turn && start[job] != changed[job] {
					t.Fatalf("%s, seed %d: job %d starts at %v or at %v", policy, seed, job, start[job], changed[job])
				}
			}
			if slices.Equal(start, changed) {
				t.Errorf("%s, seed %d: the change did nothing", policy, seed)
			}
		}
	}
}
