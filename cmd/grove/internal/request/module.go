package request

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
)

// A WebAssembly file begins with the magic, and a module goes on with its version.
const moduleMagic, moduleVersion = "\x00asm", "\x01\x00\x00\x00"

// findModule sets Needs.Wasm and Program if the job's first task runs a WebAssembly module.
func findModule(spec *job.Spec) error {
	name, varies := job.NewTemplate(spec).Argv(1)[0], job.NewTemplate(spec).Pattern(spec.Args[0]).Varies()
	if words := naming.Words(spec); spec.Shell && len(words) > 0 {
		name = words[0]
	}
	start, size, err := peek(name)
	built := len(spec.After) > 0 && errors.Is(err, fs.ErrNotExist) // by an earlier job
	named := strings.EqualFold(filepath.Ext(name), ".wasm")
	switch version, is := strings.CutPrefix(start, moduleMagic); {
	case built && named:
	case !is && named && err == nil && !executable(name):
		return fmt.Errorf("%s is not a WebAssembly module: build it again for wasip1, in the binary format", name)
	case !is:
		return nil
	case !strings.ContainsAny(name, "/"+string(filepath.Separator)) && !named && executable(name):
		return nil // the program on PATH is meant
	case version != moduleVersion:
		return fmt.Errorf("%s is a WebAssembly component or is cut short, and Grove runs modules of WASI preview 1: build it for wasip1", name)
	case size > job.MaxModuleBytes:
		return fmt.Errorf("%s is larger than %d MiB, the limit for a module: strip it, or move its data to files", name, job.MaxModuleBytes>>20)
	}
	spec.Needs.Wasm = true
	if err := spec.Validate(); err != nil {
		return err
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s cannot travel from there: name the module by a relative path under the current directory, or link to it from here", name)
	}
	if !varies {
		spec.Program = "./" + filepath.ToSlash(filepath.Clean(name))
		if strings.ContainsRune(name, filepath.Separator) {
			spec.Args[0] = filepath.ToSlash(spec.Args[0])
		}
	}
	return nil
}

// peek returns the start of a plain file, and its size.
func peek(name string) (start string, size int64, err error) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return "", 0, err
	}
	f, err := os.Open(name)
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = f.Close() }()
	read, err := io.ReadAll(io.LimitReader(f, int64(len(moduleMagic+moduleVersion))))
	return string(read), info.Size(), err
}
