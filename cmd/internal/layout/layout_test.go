// Package layout has only tests: they hold the source tree to its layers, and the pure packages to their purity.
package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/grovegrid/grove"

// A layer may import those after it. configs only embeds the files beside it.
var layers = []string{"cmd", "sim", "node", "overlay", "balancer", "configs"}

var (
	// impure are the libraries, with all below them, that do I/O, share state between goroutines or cannot be seeded.
	impure = []string{"os", "net", "syscall", "sync", "context", "log", "io/ioutil", "crypto/rand", "hash/maphash", "golang.org/x/sys", "golang.org/x/sync", "github.com/libp2p"}
	// networking is the part of libp2p that only overlay/p2p may import.
	networking = []string{
		"github.com/libp2p/go-libp2p/core/host", "github.com/libp2p/go-libp2p/core/network",
		"github.com/libp2p/go-libp2p/p2p", "github.com/libp2p/go-libp2p-pubsub",
	}
	clock = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
	// seeded is what math/rand has besides its global generator.
	seeded = []string{"Rand", "Source", "PCG", "ChaCha8", "Zipf", "New", "NewSource", "NewPCG", "NewChaCha8", "NewZipf"}
)

func within(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return name == root || strings.HasPrefix(name, root+"/") })
}

func pure(pkg string) bool {
	return pkg == "overlay" || within(pkg, "balancer", "node/job", "node/core")
}

func layer(pkg string) int {
	top, _, _ := strings.Cut(pkg, "/")
	return slices.Index(layers, top)
}

// breaches returns the rules that a file breaks. Its name is from the module's root.
// A pure package's tests need not be pure.
func breaches(name string, source []byte) ([]string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	pkg := path.Dir(name)
	if layer(pkg) < 0 {
		return []string{"is outside " + strings.Join(layers, ", ")}, nil
	}
	var found []string
	mustBePure := pure(pkg) && pkg != "balancer/lazy" && !strings.HasSuffix(name, "_test.go")
	imports := map[string]string{} // by the name that the file uses
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		own, isOwn := strings.CutPrefix(imported, module+"/")
		switch {
		case isOwn && layer(own) < layer(pkg):
			found = append(found, fmt.Sprintf("imports %s, but imports point one way: %s", own, strings.Join(layers, " -> ")))
		case mustBePure && (isOwn && !pure(own) || within(imported, impure...)):
			found = append(found, "must be pure, but imports "+imported)
		case pkg != "overlay/p2p" && (imported == "github.com/libp2p/go-libp2p" || within(imported, networking...)):
			found = append(found, "imports "+imported+", which only overlay/p2p may")
		}
		unversioned := strings.TrimSuffix(imported, "/v2")
		if spec.Name != nil {
			imports[spec.Name.Name] = unversioned
		} else {
			imports[path.Base(unversioned)] = unversioned
		}
	}
	if mustBePure {
		found = append(found, effects(file, imports)...)
	}
	return found, nil
}

// effects finds what would keep a seed from replaying a run.
func effects(file *ast.File, imports map[string]string) (found []string) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.GoStmt:
			found = append(found, "must be pure, but starts a goroutine")
		case *ast.SelectorExpr:
			from, ok := node.X.(*ast.Ident)
			if !ok {
				continue
			}
			library, name := imports[from.Name], node.Sel.Name
			if library == "time" && slices.Contains(clock, name) || library == "math/rand" && !slices.Contains(seeded, name) {
				found = append(found, fmt.Sprintf("must be pure, but uses %s.%s", library, name))
			}
		}
	}
	return found
}

// Files are read whatever their build tags, so the rules hold on every system.
func TestEveryFileKeepsTheRules(t *testing.T) {
	tree, pureFiles := os.DirFS("../../.."), 0
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir // as the go command does
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		if pure(path.Dir(name)) {
			pureFiles++
		}
		found, err := breaches(name, source)
		for _, breach := range found {
			t.Errorf("%s %s", name, breach)
		}
		return err
	})
	if err != nil || pureFiles == 0 {
		t.Fatalf("read %d files of the pure packages: %v", pureFiles, err)
	}
}

func TestEachBreachIsCaught(t *testing.T) {
	for _, c := range []struct{ file, source, want string }{
		{"util/a.go", ``, "is outside"},
		{"node/a.go", `import "` + module + `/sim/scenario"`, "point one way"},
		{"balancer/a_test.go", `import "` + module + `/overlay"`, "point one way"},
		{"node/core/a.go", `import "` + module + `/overlay/trust"`, "must be pure"},
		{"node/job/a.go", `import "os/exec"`, "must be pure"},
		{"overlay/a.go", `import "sync/atomic"`, "must be pure"},
		{"balancer/delay/a.go", `import "github.com/libp2p/go-libp2p/core/peer"`, "must be pure"},
		{"node/a.go", `import "github.com/libp2p/go-libp2p"`, "only overlay/p2p"},
		{"overlay/trust/a.go", `import "github.com/libp2p/go-libp2p-pubsub/pb"`, "only overlay/p2p"},
		{"node/core/a.go", `func f() { go f() }`, "goroutine"},
		{"node/core/a.go", `import wall "time"; var now = wall.Now`, "time.Now"},
		{"overlay/a.go", `import "math/rand/v2"; var n = rand.IntN(6)`, "math/rand.IntN"},

		{"overlay/a.go", `import ("math/rand/v2"; "time"); var d = time.Duration(rand.New(rand.NewPCG(1, 2)).IntN(6))`, ""},
		{"node/core/a_test.go", `import "os"`, ""},
		{"overlay/p2p/a.go", `import ("net"; "github.com/libp2p/go-libp2p/core/host")`, ""},
		{"sim/a.go", `import "` + module + `/node/core"`, ""},
	} {
		found, err := breaches(c.file, []byte("package p; "+c.source))
		if got := strings.Join(found, "; "); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s with %s: got %q, %v; want %q", c.file, c.source, got, err, c.want)
		}
	}
}
