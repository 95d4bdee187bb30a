package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/grovegrid/grove/cmd/grove/internal/manual"
)

func withAllBelow(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, withAllBelow(sub)...)
	}
	return all
}

func wholeTree() *cobra.Command {
	root := newRootCommand()
	root.InitDefaultHelpCmd()
	return root
}

func TestEveryCommandHasAnExampleAndIsDocumented(t *testing.T) {
	docs, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	root := wholeTree()
	for _, cmd := range withAllBelow(root) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(cmd.UsageString(), cmd.Example) {
			t.Errorf("the help of %s has no example", cmd.CommandPath())
		}
		if cmd.Parent() == root && !strings.Contains(string(docs), "`"+cmd.Name()) {
			t.Errorf("docs/commands.md lacks %s", cmd.Name())
		}
	}
}

func TestExamplesUseCommandsAndFlagsThatExist(t *testing.T) {
	for _, shown := range withAllBelow(wholeTree()) {
		for line := range strings.SplitSeq(shown.Example, "\n") {
			if err := parseLine(line, true); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestTheManPageCoversEveryCommandAsText(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("this needs groff")
	}
	root := wholeTree()
	root.Long += "\n.so /no/such/file\n'a line' with \\fB in it"
	var page, warnings strings.Builder
	if err := manual.Write(&page, root); err != nil {
		t.Fatal(err)
	}
	groff := exec.CommandContext(t.Context(), "groff", "-man", "-Tutf8", "-ww", "-P-cbou", "-rLL=500n")
	groff.Stdin, groff.Stderr = strings.NewReader(page.String()), &warnings
	text, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v\n%s", err, &warnings)
	}
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	shown := squeezed(string(text))
	for _, cmd := range withAllBelow(root) {
		for _, want := range []string{cmd.Long, cmd.Example} {
			if !strings.Contains(shown, squeezed(want)) {
				t.Errorf("the page lacks %q", want)
			}
		}
	}
}
