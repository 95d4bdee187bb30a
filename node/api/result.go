package api

import "github.com/grovegrid/grove/node/job"

// Results is one line of the answer to RouteResults. An answer that stops before
// a line with Last or Error was cut off, and can go on from the last Cursor.
type Results struct {
	Job      job.ID   `json:"job"`
	Results  []Result `json:"results"` // never null
	Progress Progress `json:"progress,omitzero"`
	Cursor   Cursor   `json:"cursor"`
	Last     bool     `json:"last"`
	Error    *Error   `json:"error,omitempty"`
}

// Result is a task that has ended, with what it printed.
type Result struct {
	Task
	Values []string `json:"values"` // never null
	Stdout Output   `json:"stdout"`
	Stderr Output   `json:"stderr"`
	// HasFiles says that it created or changed some, which RouteFiles lists.
	HasFiles bool `json:"has_files"`
}

// Output is what a task wrote to one stream. It has Text if that is UTF-8, and Bytes if
// not. Over job.MaxInline it has neither, and RouteOutput gives it.
type Output struct {
	Size  int64   `json:"size"`
	Text  *string `json:"text,omitempty"`
	Bytes []byte  `json:"base64,omitempty"`
}

// Stream names one of a task's outputs.
type Stream string

// The streams.
const (
	Stdout Stream = "stdout"
	Stderr Stream = "stderr"
)

// File is something that a task created or changed.
type File struct {
	Path       string   `json:"path"`
	Kind       FileKind `json:"kind"`
	Size       int64    `json:"size"`
	Executable bool     `json:"executable"`
	Target     string   `json:"target,omitempty"` // of a link
}

// FileKind tells files from folders and links.
type FileKind string

// The kinds of File.
const (
	PlainFile FileKind = "file"
	Folder    FileKind = "folder"
	Symlink   FileKind = "link"
)
