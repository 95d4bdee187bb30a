// Package browsertest lets tests drive a headless Chromium, through the few calls of its
// DevTools protocol that they need. It may import nothing of Grove's.
package browsertest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

// patience is how long a test waits for what should take a moment.
const patience = time.Minute

// Page is the one tab of a browser. An exception that it does not catch, or a breach
// of its content security policy, fails the test.
type Page struct {
	t       *testing.T
	to      *os.File
	from    *os.File
	answers *bufio.Reader
	session string
	calls   int
}

// Start opens a browser until the test ends, or skips the test if there is none.
func Start(t *testing.T) *Page {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("needs chromium on PATH, and a system that passes it pipes")
	}
	p, dir := &Page{t: t}, t.TempDir()
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+filepath.Join(dir, "profile"), "--window-size=1280,900",
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // it will not start as root otherwise
	}
	commands, to, err := os.Pipe()
	p.check(err)
	from, answers, err := os.Pipe()
	p.check(err)
	var log bytes.Buffer // Wait then waits for every process that has it, so none writes in dir afterwards
	cmd.ExtraFiles, cmd.Stderr, cmd.WaitDelay, cmd.Env = []*os.File{commands, answers}, &log, patience, append(os.Environ(), "HOME="+dir)
	p.check(cmd.Start())
	p.check(commands.Close())
	p.check(answers.Close())
	p.to, p.from, p.answers = to, from, bufio.NewReader(from)
	t.Cleanup(func() {
		_, _ = to.Close(), from.Close() // it exits once its pipes are closed
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("chromium said:\n%.2000s", &log)
		}
	})

	target := call[struct{ TargetID string }](p, "Target.createTarget", `{"url":"about:blank"}`)
	p.session = call[struct{ SessionID string }](p, "Target.attachToTarget", `{"targetId":%s,"flatten":true}`, target.TargetID).SessionID
	call[struct{}](p, "Runtime.enable", `{}`)
	call[struct{}](p, "Log.enable", `{}`)
	call[struct{}](p, "Emulation.setFocusEmulationEnabled", `{"enabled":true}`)
	return p
}

func (p *Page) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

type message struct {
	ID        int             `json:"id"`
	SessionID string          `json:"sessionId,omitempty"`
	Method    string          `json:"method"`
	Params    json.RawMessage `json:"params"`
	Result    json.RawMessage `json:"result,omitempty"`
	Error     json.RawMessage `json:"error,omitempty"`
}

// call puts each of values, as JSON, in the place of a %s of params.
func call[T any](p *Page, method, params string, values ...any) (result T) {
	p.t.Helper()
	p.calls++
	request, err := json.Marshal(message{ID: p.calls, SessionID: p.session, Method: method, Params: []byte(p.fill(params, values...))})
	p.check(err)
	_, err = p.to.Write(append(request, 0))
	p.check(err)
	p.check(p.from.SetReadDeadline(time.Now().Add(patience)))
	for {
		text, err := p.answers.ReadBytes(0)
		p.check(err)
		var m message
		p.check(json.Unmarshal(text[:len(text)-1], &m))
		switch {
		case m.Error != nil:
			p.t.Fatalf("%s: %s", method, m.Error)
		case m.ID == p.calls:
			p.check(json.Unmarshal(m.Result, &result))
			return result
		case m.Method == "Runtime.exceptionThrown", m.Method == "Log.entryAdded" && bytes.Contains(m.Params, []byte(`"source":"security"`)):
			p.t.Errorf("the page reports %s", m.Params)
		}
	}
}

func (p *Page) fill(format string, values ...any) string {
	encoded := make([]any, len(values))
	for k, value := range values {
		text, err := json.Marshal(value)
		p.check(err)
		encoded[k] = text
	}
	return fmt.Sprintf(format, encoded...)
}

// Open goes to an address.
func (p *Page) Open(address string) {
	p.t.Helper()
	call[struct{}](p, "Page.navigate", `{"url":%s}`, address)
}

// Eval returns the value of a JavaScript expression as a string. Each %s in it stands for one of values.
func (p *Page) Eval(expression string, values ...any) string {
	p.t.Helper()
	script := "(async () => String(await (" + p.fill(expression, values...) + ")))().catch(String)"
	return call[struct{ Result struct{ Value string } }](p, "Runtime.evaluate", `{"expression":%s,"awaitPromise":true}`, script).Result.Value
}

// Await waits until such an expression is true.
func (p *Page) Await(expression string, values ...any) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); p.Eval(expression, values...) != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("still not true: %s\nThe page has:\n%.3000s", p.fill(expression, values...), p.Eval("document.body.innerText"))
		}
	}
}

// AwaitText waits until an element that selector finds has some text in it.
func (p *Page) AwaitText(selector, text string) {
	p.t.Helper()
	p.Await("[...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))", selector, text)
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}

// Press presses keys, named as KeyboardEvent.key names them.
func (p *Page) Press(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		var text string
		if len(key) == 1 {
			text = key
		} else if key == "Enter" {
			text = "\r"
		}
		for _, kind := range []string{"keyDown", "keyUp"} {
			call[struct{}](p, "Input.dispatchKeyEvent", `{"type":%s,"key":%s,"text":%s,"windowsVirtualKeyCode":%s}`, kind, key, text, keyCodes[key])
		}
	}
}

// Click clicks the first element that selector finds, once there is one.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Await(`document.querySelector(%s).dispatchEvent(new MouseEvent("click", { bubbles: true }))`, selector)
}

// Prefer has the system ask for a theme, "light" or "dark", and for no animation.
func (p *Page) Prefer(theme string) {
	p.t.Helper()
	call[struct{}](p, "Emulation.setEmulatedMedia", `{"features":[{"name":"prefers-color-scheme","value":%s},{"name":"prefers-reduced-motion","value":"reduce"}]}`, theme)
}

// Busy returns the processor time that the page's main thread takes during fn.
func (p *Page) Busy(fn func()) time.Duration {
	p.t.Helper()
	call[struct{}](p, "Performance.enable", `{"timeDomain":"threadTicks"}`)
	defer call[struct{}](p, "Performance.disable", `{}`)
	fn()
	type metric struct {
		Name  string
		Value float64
	}
	metrics := call[struct{ Metrics []metric }](p, "Performance.getMetrics", `{}`).Metrics
	seconds := metrics[slices.IndexFunc(metrics, func(m metric) bool { return m.Name == "TaskDuration" })].Value
	return time.Duration(seconds * float64(time.Second))
}
