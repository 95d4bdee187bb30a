package inputs

import (
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/grovegrid/grove/node/job"
	"github.com/grovegrid/grove/node/job/naming"
)

// A platform has Go's names for a system and an architecture. Either may be unknown.
type platform struct{ os, arch string }

func elfPlatform(f io.ReaderAt) platform {
	program, err := elf.NewFile(f)
	if err != nil {
		return platform{}
	}
	p := platform{os: "linux", arch: map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_386: "386", elf.EM_ARM: "arm",
		elf.EM_RISCV: "riscv64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_LOONGARCH: "loong64",
	}[program.Machine]}
	if program.OSABI == elf.ELFOSABI_FREEBSD {
		p.os = "freebsd"
	}
	return p
}

func platformOf(file string) platform {
	f, err := os.Open(file)
	if err != nil {
		return platform{}
	}
	defer func() { _ = f.Close() }()
	if program, err := macho.NewFile(f); err == nil {
		return platform{"darwin", map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}[program.Cpu]}
	}
	if _, err := macho.NewFatFile(f); err == nil {
		return platform{os: "darwin"}
	}
	if program, err := pe.NewFile(f); err == nil && program.OptionalHeader != nil {
		return platform{"windows", map[uint16]string{pe.IMAGE_FILE_MACHINE_AMD64: "amd64", pe.IMAGE_FILE_MACHINE_ARM64: "arm64"}[program.Machine]}
	}
	return elfPlatform(f)
}

// RequirePlatform adds the labels that a native program needs if it travels. The job's own
// program decides. Any other counts if it is for this machine, since a script may call it,
// unless --require says otherwise.
func (in *Inputs) RequirePlatform(spec *job.Spec) error {
	if spec.Needs.Wasm {
		return nil
	}
	var p platform
	program := spec.Program
	if words := naming.Words(spec); spec.Shell && len(words) > 0 {
		program = words[0]
	}
	if name := path.Clean(program); strings.Contains(program, "/") && in.names(name) && in.disk.Kind(name) == naming.File {
		p = platformOf(in.disk.abs(name))
	}
	certain := p != platform{}
	if !certain && in.native {
		p = platform{runtime.GOOS, runtime.GOARCH}
	}
	for _, need := range [][2]string{{job.LabelOS, p.os}, {job.LabelArch, p.arch}} {
		key, label := need[0]+"=", need[0]+"="+need[1]
		sameKey := func(other string) bool { return strings.HasPrefix(other, key) }
		asked := slices.ContainsFunc(spec.Needs.Require, sameKey)
		switch {
		case label == key, asked && !certain:
		case asked && !slices.Contains(spec.Needs.Require, label):
			return fmt.Errorf("%s is built for %s, which --require rules out: build it for the nodes that you want", program, label)
		default:
			spec.Needs.Require = append(slices.DeleteFunc(spec.Needs.Require, sameKey), label)
		}
	}
	return nil
}

func (in *Inputs) names(file string) bool {
	return slices.ContainsFunc(in.found.Names, func(name naming.Name) bool { return name.Path == file })
}
