package web

import (
	"flag"
	"net/http/httptest"
	"testing"

	"github.com/grovegrid/grove/node/web/browsertest"
)

var long = flag.Bool("long", false, "also time the page's drawing")

func TestThePageOnALargeGrid(t *testing.T) {
	const markup, shown = "<img src=x onerror=alert(1)></pre>\u202e\x1b[2J", `<img src=x onerror=alert(1)></pre>\u202e\u001b[2J`
	node := largeGrid()
	node.nodes[0].Name, node.nodes[999].Cluster, node.line.Lanes[0].Node, node.output = markup, markup, markup, markup
	node.jobs[299].Name, node.jobs[298].Command = markup, []string{markup}
	server := httptest.NewServer(node.handler())
	t.Cleanup(server.Close)
	page := browsertest.Start(t)

	page.Open(server.URL)
	page.AwaitText("#trouble", "lacks the token")
	page.Open(server.URL + "/#token=" + token)
	page.Await(`document.querySelectorAll(".node").length === 1000 && location.hash === "" && document.querySelectorAll(".lane").length === 40`)
	page.AwaitText("#summary", "990 nodes up, 10 down")
	page.AwaitText(`[aria-selected="true"]`, "900,100 / 1,000,000")
	page.AwaitText(`[aria-selected="true"]`, "6 min 40 s left")
	page.Await(`document.querySelectorAll("#flights i").length > 0`)
	page.Prefer("light")
	if *long {
		t.Log("a redraw of every node takes", page.Busy(func() { page.Await(redraws) })/20)
	}

	// Names and output stay text.
	for _, place := range []string{"#summary", "#tree h4", "#migrations", ".row b", ".row code", "#job h2", ".lanes"} {
		page.AwaitText(place, shown)
	}
	page.Press("2")
	page.AwaitText("#stdout", shown)
	page.AwaitText(".reason", shown)
	page.Await(`document.images.length === 1`)

	// The keyboard finds a node and moves among them, and the focus outlasts an update.
	page.Press("/", "5", "0", "1", "Enter", "ArrowRight")
	page.AwaitText("#picked", "node-502")
	before := page.Eval("document.activeElement.ariaLabel")
	page.Await(`document.activeElement.ariaLabel !== %s && document.activeElement.ariaLabel.startsWith("node-502")`, before)
	page.Press("j", "ArrowDown", "k")
	page.AwaitText("#job h2", "job298")
	page.Press("?")
	page.AwaitText("dialog[open]", "Keys")
	page.Press("Escape")
	page.Await(`!document.querySelector("dialog[open]")`)

	const dark = `Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)) < 128`
	page.Await("!(" + dark + ")")
	page.Prefer("dark")
	page.Await(dark)
	page.Press("t")
	page.Await("!(" + dark + ")")

	server.Close()
	page.AwaitText("#trouble", "has stopped")
}

// redraws draws 20 frames, and changes every node for each.
const redraws = `(async () => {
	const [{ $, draw }, { treeView, nodesOf }, { call }] = await Promise.all(["dom", "grid", "server"].map((name) => import("/" + name + ".js")));
	const grid = await call("GET", "grid");
	for (let round = 0; round < 20; round++) {
		for (const node of nodesOf(grid).values()) node.running = (node.running + 3) & 7;
		draw($("tree"), treeView(grid, null, ""));
		await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
	}
	return true;
})()`
