// Package manual writes the commands' help as one man page.
package manual

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// literal keeps roff from acting on any of a text, and its quotes and dashes fit to paste.
var literal = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&")

type page struct{ strings.Builder }

// add writes a request, and then a text.
func (p *page) add(request, text string) {
	fmt.Fprintf(&p.Builder, "%s\n\\&%s\n", request, literal.Replace(text))
}

// Write writes the page of root and all the commands below it.
func Write(w io.Writer, root *cobra.Command) error {
	var p page
	fmt.Fprintf(&p.Builder, ".TH %s 1 \"\" Grove\n.nh\n.ad l\n", strings.ToUpper(root.Name()))
	p.add(".SH NAME", root.Name()+" - "+root.Short)
	p.add(".SH SYNOPSIS", root.Name()+" COMMAND [flags]")
	p.WriteString(".SH DESCRIPTION\n")
	p.describe(root)
	for _, group := range root.Groups() {
		fmt.Fprintf(&p.Builder, ".SH %s\n", strings.ToUpper(group.ID))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				p.command(cmd)
			}
		}
	}
	p.add(`.SH "SEE ALSO"`, "The guides and the reference are in /usr/share/doc/grove, or in the docs folder of an archive.")
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) command(cmd *cobra.Command) {
	fmt.Fprintf(&p.Builder, ".SS \"%s\"\n", literal.Replace(cmd.UseLine()))
	p.describe(cmd)
	for _, sub := range cmd.Commands() {
		p.command(sub)
	}
}

func (p *page) describe(cmd *cobra.Command) {
	text := cmd.Long
	if text == "" {
		text = cmd.Short + "."
	}
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		p.paragraph(paragraph)
	}
	p.paragraph(cmd.Example)
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" {
			return
		}
		names := "--" + f.Name
		if f.Shorthand != "" {
			names = "-" + f.Shorthand + ", " + names
		}
		operand, usage := pflag.UnquoteUsage(f)
		p.add(fmt.Sprintf(".TP\n\\fB%s\\fR \\fI%s\\fR", literal.Replace(names), literal.Replace(operand)), usage)
	})
}

// paragraph keeps the lines of a text that has any indented.
func (p *page) paragraph(text string) {
	if !strings.Contains("\n"+text, "\n ") {
		p.add(".PP", text)
		return
	}
	p.add(".PP\n.nf", text)
	p.WriteString(".fi\n")
}
