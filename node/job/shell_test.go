package job

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/grovegrid/grove/balancer/property"
)

// shellLines maps each line to what it prints, with V for the value.
var shellLines = [][2]string{
	{`printf '<%s>' {}`, "<V>"},
	{`printf '<%s>'`, "<V>"},
	{"printf '<%s>'\n", "<V>"},
	{`printf '<%s>' a{}b "c {} d" 'e {} f'`, "<aVb><c V d><e V f>"},
	{`printf '<%s>' "it's {}" 'say "{}"' \'{} \"{}`, `<it's V><say "V"><'V><"V>`},
	{`printf '<%s>' "\"{}" "\{}" '\{}' \\{} \{} {}`, `<"V><\V><\V><\V><{}><V>`},
	{`printf '<%s>' ${} "${}" '${}'`, "<$V><$V><$V>"},
	{`printf '<%s>' "$(printf '%s.' {} "{}" '{}') {}"`, "<V.V.V. V>"},
	{"printf '<%s>' \"`printf %s. {}`{}\"", "<V.V>"},
	{`printf '<%s>' "$( (printf %s. {}); printf %s. {}){}" $(({#} + (1 << 2))) {}`, "<V.V.V><5><V>"},
	{"# it's {}\nprintf '<%s>' a#{} # {}", "<a#V>"},
	{"cat <<END; printf '<%s>' {}\nit's \"{}\" $(printf %s. {})\nEND\nprintf '<%s>' {}", "it's \"V\" V.\n<V><V>"},
	{"cat <<-'END'\n\tit's\n\tEND\nprintf '<%s>' {}", "it's\n<V>"},
	{`f() { printf '<%s>' "${1}" ${#} {}; }; f x`, "<x><1><V>"},
	{`printf '<%s>' ${unset:-{}} "${unset:-{}}"`, "<V><V>"},
	{`case {} in *) printf '<%s>' {};; esac`, "<V>"},
}

func runShell(t rapid.TB, shell string, spec *Spec) string {
	t.Helper()
	if err := spec.Validate(); err != nil {
		t.Fatal(err)
	}
	argv := NewTemplate(spec).Argv(1)
	out, err := exec.Command(shell, argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v: %s", argv, err, out)
	}
	return string(out)
}

func TestAValueStaysOneLiteralWord(t *testing.T) {
	pieces := []string{"'", `"`, `\`, " ", "\n", "$(echo x)", "`echo x`", "$HOME", "*", ";", "#", "{}", "~", "-n", "\xff", "é", "END", ")"}
	for _, shell := range []string{ShellPath, "bash"} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(err)
			}
			check := func(t rapid.TB, line [2]string, value string) {
				got := runShell(t, shell, &Spec{Shell: true, Args: line[:1], Axes: []Axis{list(value)}})
				if want := strings.ReplaceAll(line[1], "V", value); got != want {
					t.Errorf("%s\nprinted %q, want %q", line[0], got, want)
				}
			}
			for _, line := range shellLines {
				check(t, line, strings.Join(pieces, ""))
				check(t, line, "")
			}
			property.Check(t, func(t *rapid.T) {
				value := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "value"), "")
				check(t, rapid.SampledFrom(shellLines).Draw(t, "line"), value)
			})
		})
	}
}

func TestShellLineWithSeveralValues(t *testing.T) {
	if _, err := exec.LookPath(ShellPath); err != nil {
		t.Skip(err)
	}
	spec := &Spec{Shell: true, Args: []string{"printf '<%s>'", `{} "{}" {2}`}, Axes: []Axis{list("a b"), list("c")}}
	if got, want := runShell(t, ShellPath, spec), "<a b><c><a b c><c>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnAddedValueMustBeAnArgument(t *testing.T) {
	for line, fine := range map[string]bool{
		"echo a;": false, "echo a && ": false, "echo a |\n": false, "echo a\n ": false, "echo # note": false,
		`echo \;`: true, "echo ';'": true, "echo {};": true, "cat <": true,
	} {
		err := (&Spec{Shell: true, Args: []string{line}, Axes: []Axis{list("rm")}}).Validate()
		if (err == nil) != fine || err != nil && !strings.Contains(err.Error(), "write {}") {
			t.Errorf("%q: %v", line, err)
		}
	}
}
