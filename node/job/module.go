package job

import "errors"

// MaxModuleBytes is the size of the largest WebAssembly module.
const MaxModuleBytes = 128 << 20

// validateModule refuses what WASI cannot give.
func (s *Spec) validateModule() error {
	switch {
	case !s.Needs.Wasm:
	case s.Needs.Net:
		return errors.New("a WebAssembly module cannot have the network: drop --net, and send its data as files")
	case s.Needs.GPUs > 0:
		return errors.New("a WebAssembly module cannot use GPUs: drop --gpus, or run a native program")
	case s.Ranks > 0:
		return errors.New("a WebAssembly module cannot have ranks, since they talk over the network: drop --ranks, or run a native program")
	case s.Shell:
		return errors.New("a shell cannot run a WebAssembly module: drop --shell, and give the module and its arguments as separate words")
	case len(s.Needs.Paths) > 0:
		return errors.New("a WebAssembly module sees only its own folder, and no share")
	}
	return nil
}
