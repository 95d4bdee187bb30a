package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const checkout = "../.."

// A page of the manual, split into its code and the rest.
type page struct {
	name   string
	prose  string
	shell  []string          // the lines of indented blocks, and of those fenced as sh
	fenced map[string]string // the other blocks, joined by language
}

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, name))
	if err != nil {
		t.Fatal(err)
	}
	p := page{name: name, fenced: map[string]string{}}
	inFence, language := false, ""
	for line := range strings.Lines(string(text)) {
		switch {
		case strings.HasPrefix(line, "```"):
			inFence, language = !inFence, strings.TrimSpace(line[3:])
		case inFence && language != "sh":
			p.fenced[language] += line
		case inFence || strings.HasPrefix(line, "    "):
			p.shell = append(p.shell, strings.TrimSpace(line))
		default:
			p.prose += line
		}
	}
	return p
}

func readManual(t *testing.T) (pages []page) {
	t.Helper()
	paths, err := filepath.Glob(checkout + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, path := range paths {
		pages = append(pages, readPage(t, "docs/"+filepath.Base(path)))
	}
	return append(pages, readPage(t, "README.md"), readPage(t, "CHANGELOG.md"))
}

var (
	promptPattern  = regexp.MustCompile(`^\s*(?:(\w*)\$ +)?(.*)$`)
	spanPattern    = regexp.MustCompile("`([^`]+)`")
	linkPattern    = regexp.MustCompile(`\]\(([^)]+)\)`)
	headingPattern = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor    = regexp.MustCompile(`[^\pL\pN _-]`)
)

// cutPrompt splits "a$ grove up". The host is empty if the line names none.
func cutPrompt(line string) (host, command string) {
	match := promptPattern.FindStringSubmatch(line)
	return match[1], match[2]
}

// groveCalls returns the arguments of each grove in a shell line, also behind sudo or ssh, or in quotes.
func groveCalls(line string) (calls [][]string, err error) {
	if !strings.Contains(line, "grove ") {
		return nil, nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil, err
	}
	runNothing := &expand.Config{
		CmdSubst:  func(io.Writer, *syntax.CmdSubst) error { return nil },
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "FILE", nil },
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		words, err := expand.Fields(runNothing, call.Args...)
		if err != nil {
			return nil, err
		}
		previous := ""
		for k, word := range words {
			isValue := strings.HasPrefix(previous, "-") && previous != "--" // as in journalctl -u grove
			if word == "grove" && !isValue || word == "./cmd/grove" && previous == "run" {
				calls = append(calls, words[k+1:])
			}
			quoted, err := groveCalls(word)
			if err != nil {
				return nil, err
			}
			calls, previous = append(calls, quoted...), word
		}
	}
	return calls, nil
}

// parseLine reads each grove in a line as the program would, and runs none. Only a whole
// command must have its operands: a sentence may speak of `grove get`.
func parseLine(line string, whole bool) error {
	_, line = cutPrompt(line)
	calls, err := groveCalls(line)
	if err != nil {
		return err
	}
	for _, args := range calls {
		for k, arg := range args {
			if arg == "N" || arg == "X" { // stands for a number
				args[k] = "1"
			}
		}
		cmd, rest, err := wholeTree().Find(args)
		if err != nil {
			return err
		}
		cmd.InitDefaultHelpFlag()
		if err := cmd.ParseFlags(rest); err != nil {
			return err
		}
		if operands := cmd.Flags().Args(); whole {
			if err := cmd.ValidateArgs(operands); err != nil {
				return err
			}
		} else if cmd.HasSubCommands() && len(operands) > 0 && operands[0] != strings.ToUpper(operands[0]) {
			return fmt.Errorf("there is no command %s", operands[0])
		}
	}
	return nil
}

func TestAWrongCommandDoesNotParse(t *testing.T) {
	for _, line := range []string{
		"grove walk", "a$ sudo grove up --slot 1", "go run ./cmd/grove sim x.toml --seeds many", "grove status", "grove service start",
		"seq 3 | grove run -z -- echo", "token=$(grove invite --use 2)", "ssh n1 'nohup grove up --wrong &'", "grove run -- 'echo",
	} {
		if parseLine(line, true) == nil {
			t.Errorf("%s parses", line)
		}
	}
}

func TestEveryCommandInTheManualParses(t *testing.T) {
	fileHeader := regexp.MustCompile(`^grove (catalog|pack|membership)\b`)
	asTyped := strings.NewReplacer("[", "", "]", "", `\|`, "|", "\n", " ")
	for _, p := range readManual(t) {
		for _, line := range p.shell {
			if err := parseLine(line, true); err != nil {
				t.Errorf("%s: %s: %v", p.name, line, err)
			}
		}
		for _, span := range spanPattern.FindAllStringSubmatch(p.prose, -1) {
			if err := parseLine(asTyped.Replace(span[1]), false); err != nil && !fileHeader.MatchString(span[1]) {
				t.Errorf("%s: %s: %v", p.name, span[0], err)
			}
		}
	}
}

func TestTheReferenceHasEveryFlag(t *testing.T) {
	reference := readPage(t, "docs/commands.md").prose
	_, settings, _ := strings.Cut(reference, "### Settings")
	for _, cmd := range withAllBelow(wholeTree()) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			variable := "GROVE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
			isSetting := strings.Contains(settings, "`"+flag.Name+"`") && strings.Contains(settings, "`"+variable+"`")
			if !flag.Hidden && !isSetting && !regexp.MustCompile("--"+flag.Name+"[] `]").MatchString(reference) {
				t.Errorf("docs/commands.md lacks --%s, of %s", flag.Name, cmd.CommandPath())
			}
		})
	}
}

// anchors are made from headings as on GitHub.
func (p page) anchors() (anchors []string) {
	for _, heading := range headingPattern.FindAllStringSubmatch(p.prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	for _, p := range readManual(t) {
		for _, link := range linkPattern.FindAllStringSubmatch(spanPattern.ReplaceAllString(p.prose, ""), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			path, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := p.name
			if path != "" {
				target = filepath.Join(filepath.Dir(p.name), path)
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
				t.Errorf("%s: %v", p.name, err)
			} else if hasAnchor && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s: %s has no heading for #%s", p.name, target, anchor)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(readPage(t, "README.md").prose, "## Documentation")
	for _, p := range readManual(t) {
		if p.name != "README.md" && !strings.Contains(table, "]("+p.name+")") {
			t.Errorf("the README's table lacks %s", p.name)
		}
	}
}
