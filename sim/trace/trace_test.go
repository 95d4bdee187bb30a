package trace

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	ms       = time.Millisecond
	delays   = "seconds,rtt_ms\n0,20.5\n1.5,30\n"
	matrix   = "from,a,b\na,0,10.5\nb,11,0\n"
	sessions = "node,up_seconds,down_seconds\nx,50,60\ny,1,2\nX,0,10\nx,5,20\n"
	jobLog   = "; MaxProcs: 8\n2 30 -1 9 -1 -1 -1 2 -1 -1 0 8 1 -1 1 -1 -1 -1\n 1 10 2 60.5 4 -1 -1 8 90 -1 1 7 3 5 2 6 -1 -1\n"
)

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func encodings(text string) map[string]string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"plain": text, "gzip": zipped(text), "BOM": "\ufeff" + text, "UTF-16": wide,
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
		"empty lines": strings.ReplaceAll(text, "\n", "\n\n"), "no last newline": strings.TrimSpace(text),
	}
}

func spreadsheets(text string) map[string]string {
	forms := encodings(text)
	header, body, _ := strings.Cut(text, "\n")
	forms["semicolons"] = strings.NewReplacer(",", ";", ".", ",").Replace(text)
	forms["tabs"] = strings.ReplaceAll(text, ",", "\t")
	forms["title"] = "Measured in May; by us,,\n,,\n" + text
	forms["padding"] = strings.NewReplacer(",", " , ", "\n", ",,\n,,,\n").Replace(text)
	forms["comment"] = header + "\n# a remark\n" + body
	return forms
}

func readsAs[T any](t *testing.T, read func(string) (T, error), forms map[string]string, want T) {
	t.Helper()
	for name, text := range forms {
		if got, err := read(save(t, text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want)
		}
	}
}

func TestSeries(t *testing.T) {
	forms := spreadsheets(delays)
	forms["other headings and order"] = "RTT (ms),host,Seconds\n20.5,a,0\n30,a,1.5\n"
	readsAs(t, ReadDelays, forms, Series{{0, 20.5}, {1500 * ms, 30}})
	readsAs(t, ReadLoads, spreadsheets("seconds,CPU %\n7,99.5\n"), Series{{7 * time.Second, 99.5}})
}

func TestMatrix(t *testing.T) {
	forms := spreadsheets(matrix)
	forms["other order, empty corner and diagonal"] = ",a,b\nB,11,\nA,,10.5\n"
	readsAs(t, ReadMatrix, forms, &Matrix{[]string{"a", "b"}, [][]time.Duration{{0, 10500 * time.Microsecond}, {11 * ms, 0}}})
}

func TestSessionsAreOrderedAndJoined(t *testing.T) {
	const s = time.Second
	readsAs(t, ReadSessions, spreadsheets(sessions), []Machine{{"x", []Session{{0, 20 * s}, {50 * s, 60 * s}}}, {"y", []Session{{s, 2 * s}}}})
}

func TestJobs(t *testing.T) {
	const s = time.Second
	readsAs(t, ReadJobs, encodings(jobLog), []Job{
		{Number: 1, Submit: 10 * s, Wait: 2 * s, Run: 60500 * ms, RequestedTime: 90 * s, Processors: 4, Status: 1, User: 7, Group: 3, Executable: 5, Queue: 2, Partition: 6},
		{Number: 2, Submit: 30 * s, Wait: -s, Run: 9 * s, RequestedTime: -s, Processors: 2, User: 8, Group: 1, Executable: -1, Queue: 1, Partition: -1},
	})
}

func TestALogsHeaderGivesItsProcessors(t *testing.T) {
	for header, want := range map[string]int{
		"; MaxNodes: 8\n; MaxProcs: 400 (48 interactive, 352 batch)\n": 400,
		";maxprocs :\t64, in two racks\r\n; MaxProcs: 32\n":            64,
		"; MaxProcs: -1\n; MaxNodes: 256\n":                            256,
		"; MaxProcs: 1,024\n":                                          0,
		"; Note: MaxProcs: 9 until May\n":                              0,
	} {
		if log, err := ReadLog(save(t, header+strings.Replace(jobLog, "MaxProcs", "Version", 1))); err != nil || log.Processors != want {
			t.Errorf("%q: got %d, %v; want %d", header, log.Processors, err, want)
		}
	}
}

func refuses[T any](t *testing.T, read func(string) (T, error), causes map[string]string) {
	t.Helper()
	for text, cause := range causes {
		path := save(t, text)
		if _, err := read(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want the file's name and %q", text, err, cause)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	refuses(t, ReadDelays, map[string]string{
		"":                                     "line 1: no header found",
		"seconds,rtt_us\n0,1\n":                "line 1: no header found",
		"seconds,rtt_ms\n":                     "line 1: no samples",
		delays + "\n2,NaN\n":                   `line 5: rtt_ms is "NaN"`,
		delays + "#N/A,3\n":                    `line 4: seconds is "#N/A"`,
		delays + "2,\n":                        "line 4: rtt_ms is empty",
		delays + "2,3,5\n":                     "line 4: 3 cells, but the header has 2",
		delays + "1,3\n":                       "line 4: the time goes back",
		"seconds;rtt_ms\n0;1,5\n1.200;2\n":     `line 3: seconds is "1.200", but earlier numbers`,
		zipped(delays)[:len(zipped(delays))-9]: "unexpected EOF",
	})
	refuses(t, ReadLoads, map[string]string{"seconds,cpu_percent\n0,101\n": "line 2: cpu_percent is \"101\": write a number from 0 to 100"})
	refuses(t, ReadMatrix, map[string]string{
		"from,a,b\na,0,1\n":        `line 1: the header names "b", which has no row`,
		"from,a,b\nc,0,1\nb,1,0\n": `line 2: the header on line 1 does not name "c"`,
		"from,a,A\na,0,1\n":        `line 1: column 3 is headed "A"`,
		"from,a,b\na,0\nb,1,0\n":   "line 2: b is empty",
		"from,a,b\na,0,1,2\n":      "line 2: 4 cells",
		matrix + "a,0,1\n":         `line 4: "a" has a row already`,
		matrix + "c,0,1\n":         `line 4: the header does not name "c"`,
	})
	refuses(t, ReadSessions, map[string]string{sessions + "z,9,8\n": "line 6: the session ends at 8s, before", sessions + "Total,9,80\n": "line 6: \"Total\" looks like a total"})
	refuses(t, ReadJobs, map[string]string{
		"; a header\n":                          "line 1: the log ends without a job",
		jobLog + "3 40 1\n":                     "line 4: 3 fields",
		strings.Replace(jobLog, "60.5", "x", 1): `line 3: field 4 is "x"`,
	})
}

var namesALine = regexp.MustCompile(`^line [1-9]\d*: `)

func fuzz[T any](f *testing.F, sample string, parse func(string) (T, error), sound func(T) bool) {
	for _, text := range spreadsheets(sample) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parse(text); err != nil && !namesALine.MatchString(err.Error()) || err == nil && !sound(got) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func FuzzSeries(f *testing.F) {
	fuzz(f, delays, parseDelays, func(s Series) bool { return s[0].At >= 0 && s[0].At <= s[len(s)-1].At && s[0].Value >= 0 })
}

func FuzzMatrix(f *testing.F) {
	fuzz(f, matrix, parseMatrix, func(m *Matrix) bool { return len(m.RTT) == len(m.Names) && len(m.RTT[len(m.RTT)-1]) == len(m.Names) })
}

func FuzzSessions(f *testing.F) {
	fuzz(f, sessions, parseSessions, func(m []Machine) bool { return m[0].Sessions[0].Up <= m[0].Sessions[0].Down })
}

func FuzzJobs(f *testing.F) {
	fuzz(f, jobLog, parseLog, func(l Log) bool {
		return l.Processors >= 0 && l.Jobs[0].Submit <= l.Jobs[len(l.Jobs)-1].Submit
	})
}
