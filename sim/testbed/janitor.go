package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/grovegrid/grove/node/job"
)

// janitorScript cleans up after the testbed, however that ends.
//
// Each line on stdin is the process group of the user's command, or empty if it
// has none now. The command may have started a background node in the first home.
// Descriptor 3 reaches its end once no node is left. A task may have left a folder
// unreadable, and a killed node's cells write for a moment longer.
const janitorScript = `trap '' HUP INT TERM PIPE
ran= group=
while read -r line; do ran=1 group=$line; done
[ -z "$group" ] || kill -KILL "-$group" 2>/dev/null
while read -r line; do :; done <&3
[ -z "$ran" ] || "$2" down --home "$3" >/dev/null 2>&1
for try in 1 2 3; do
	rm -rf -- "$1" 2>/dev/null && exit
	chmod -R u+rwX -- "$1" 2>/dev/null
	[ $try = 1 ] || sleep 1
done
rm -rf -- "$1"`

// janitor is a process that outlives the testbed, to remove its folder.
type janitor struct {
	cmd        *exec.Cmd
	orders     io.WriteCloser
	inUse      *os.File // every node holds it open
	complaints bytes.Buffer
}

// hireJanitor makes a folder, and the janitor that will remove it.
func hireJanitor() (*janitor, string, error) {
	dir, err := filepath.Abs(os.TempDir())
	if err == nil {
		dir, err = os.MkdirTemp(dir, "grove-testbed-")
	}
	if err != nil {
		return nil, "", fmt.Errorf("cannot make the testbed's folder: %w; name another place with $TMPDIR", err)
	}
	j := new(janitor)
	if err := j.start(dir); err != nil {
		return nil, "", errors.Join(fmt.Errorf("cannot start the testbed's janitor: %w", err), os.Remove(dir))
	}
	return j, dir, nil
}

func (j *janitor) start(dir string) error {
	unused, inUse, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = unused.Close() }()
	j.inUse = inUse
	j.cmd = exec.Command(job.ShellPath, "-c", janitorScript, "grove-janitor", dir, binaryIn(dir), homeIn(dir, 0))
	j.cmd.Env = append(environ(), "PATH="+SystemPath())
	j.cmd.Dir, j.cmd.Stderr, j.cmd.ExtraFiles = "/", &j.complaints, []*os.File{unused}
	detach(j.cmd)
	if j.orders, err = j.cmd.StdinPipe(); err == nil {
		err = j.cmd.Start()
	}
	if err != nil {
		return errors.Join(err, inUse.Close())
	}
	return nil
}

// watch tells the janitor of the user's command and its process group, 0 for none.
func (j *janitor) watch(group int) {
	line := "\n"
	if group != 0 {
		line = fmt.Sprintln(group)
	}
	_, _ = io.WriteString(j.orders, line) // finish reports a janitor that has died
}

// finish has the janitor clean up now.
func (j *janitor) finish() error {
	if err := errors.Join(j.orders.Close(), j.inUse.Close(), j.cmd.Wait()); err != nil {
		return fmt.Errorf("cannot remove the testbed's folder: %w: %s", err, bytes.TrimSpace(j.complaints.Bytes()))
	}
	return nil
}
