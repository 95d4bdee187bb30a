// Command module is built for wasip1 by the tests. It carries out each of its
// arguments, VERB:PATH[:MORE], and prints one line for each.
package main

import (
	"os"
	"strconv"
	"strings"
	"time"
)

var kept [][]byte

func main() {
	for _, step := range os.Args[1:] {
		words := append(strings.Split(step, ":"), "", "")
		text, err := do(words[0], words[1], words[2])
		if err != nil {
			text = "refused"
			_, _ = os.Stderr.WriteString(err.Error() + "\n")
		}
		if text != "" {
			_, _ = os.Stdout.WriteString(text + "\n")
		}
	}
}

func do(verb, path, more string) (string, error) {
	if name, rest, ok := strings.Cut(path, "/"); ok && strings.HasPrefix(name, "$") {
		path = os.Getenv(name[1:]) + "/" + rest
	}
	n, _ := strconv.Atoi(more)
	switch verb {
	case "say":
		return path, nil
	case "env":
		return os.Getenv(path), nil
	case "read":
		content, err := os.ReadFile(path)
		return string(content), err
	case "list":
		entries, err := os.ReadDir(path)
		names := "["
		for _, e := range entries {
			names += " " + e.Name()
		}
		return names + " ]", err
	case "write":
		return "", os.WriteFile(path, []byte(more), 0o644)
	case "append":
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err == nil {
			_, err = f.WriteString(more)
			_ = f.Close()
		}
		return "", err
	case "fill":
		return "", os.WriteFile(path, make([]byte, n<<10), 0o644)
	case "extend":
		return "", os.Truncate(path, int64(n)<<10)
	case "open": // and leave it open
		for range n {
			f, err := os.Open(path)
			if err != nil {
				return "", err
			}
			opened = append(opened, f)
		}
	case "many":
		for i := range n {
			if err := os.Mkdir(path+strconv.Itoa(i), 0o755); err != nil {
				return "", err
			}
		}
	case "mkdir":
		return "", os.MkdirAll(path, 0o755)
	case "remove":
		return "", os.RemoveAll(path)
	case "rename":
		return "", os.Rename(path, more)
	case "symlink":
		return "", os.Symlink(more, path)
	case "link":
		return "", os.Link(more, path)
	case "print":
		_, err := os.Stdout.Write(make([]byte, n<<10))
		return "", err
	case "allocate":
		kept = append(kept, make([]byte, n<<20))
	case "sleep":
		time.Sleep(time.Duration(n) * time.Millisecond)
	case "tick":
		for {
			_, _ = do("append", path, ".")
			time.Sleep(time.Millisecond)
		}
	case "spin":
		for {
		}
	case "exit":
		os.Exit(n)
	}
	return "", nil
}

var opened []*os.File
