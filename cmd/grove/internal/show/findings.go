package show

import "io"

// Finding is one thing that `grove doctor` saw.
type Finding struct {
	Topic  string  `json:"topic"`
	Status Verdict `json:"status"`
	Text   string  `json:"text"`
	Remedy string  `json:"remedy"` // empty only with StatusOK
}

// Verdict is how much a finding matters.
type Verdict string

// The verdicts.
const (
	StatusOK      Verdict = "ok"
	StatusNote    Verdict = "note"    // all works, and could work better
	StatusWarning Verdict = "warning" // something will not work
	StatusProblem Verdict = "problem" // Grove will not work
)

// Findings writes each finding, with its remedy below it.
func Findings(w io.Writer, findings []Finding) error {
	t := newTable(w)
	for _, f := range findings {
		t.row(string(f.Status), f.Topic, f.Text)
		if f.Remedy != "" {
			t.row("", "", "-> "+f.Remedy)
		}
	}
	return t.flush()
}
