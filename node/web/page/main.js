// What the page shows, and what its keys and buttons do.
import { ask, tell } from "./dialogs.js";
import { $, draw, h } from "./dom.js";
import { count, number } from "./format.js";
import { describe, matches, neighbour, nodesOf, summaryView, treeView } from "./grid.js";
import { ended, jobView, jobsView, logsView, retriable, titleOf } from "./jobs.js";
import { Feed, call } from "./server.js";
import { timelineView } from "./timeline.js";
import { fly, linksView, migrationsView } from "./traffic.js";

const chosen = { job: "", tab: "timeline", task: 1, node: "" };
let nodes = new Map();
const names = new Map(); // also of nodes that the last survey missed

const jobList = () => jobs.value?.jobs ?? [];
const selected = () => jobList().find((job) => job.id === chosen.job) ?? jobList().find((job) => job.state === "running") ?? jobList()[0];
const self = () => nodes.values().find((node) => node.self);
const picked = () => nodes.get(chosen.node) ?? self();

// What is known of a job that has ended changes only with its state, which drawJobs watches.
const whileActive = (pause) => (selected() && ended(selected()) ? 30000 : pause);

// Every node answers a survey, so a larger grid is asked less often.
const grid = new Feed("grid", (value) => Math.max(1000, 4 * value.nodes), drawGrid);
const traffic = new Feed("traffic", () => 1000, drawTraffic);
const jobs = new Feed("jobs", () => 1000, drawJobs);
const timeline = new Feed("timeline", (value) => (value.unread > 0 ? 0 : whileActive(1000)), drawJobs);
const why = new Feed("why", () => Math.max(3000, 8 * nodes.size), drawJobs);
const task = new Feed("task", (value) => (value.result ? 30000 : whileActive(1000)), drawJobs);

function drawHeader() {
  const trouble = jobs.error ?? grid.error;
  draw($("trouble"), trouble?.message);
  document.body.classList.toggle("stale", Boolean(trouble));
  draw($("summary"), grid.value && summaryView(grid.value, self(), jobs.value));
}

function drawGrid() {
  const first = nodes.size === 0;
  if (grid.value) {
    nodes = nodesOf(grid.value);
    for (const [id, node] of nodes) names.set(id, node.name);
    draw($("tree"), treeView(grid.value, picked(), $("find").value));
    draw($("picked"), nodes.has(chosen.node) && describe(picked()));
  }
  if (first) drawTraffic();
  drawHeader();
}

function drawTraffic() {
  if (!traffic.value) {
    for (const id of ["migrations", "links"]) draw($(id), !jobs.error && traffic.error && h("p.empty", null, traffic.error.message));
    return;
  }
  draw($("migrations"), migrationsView(traffic.value.migrations, names, jobList()));
  draw($("links"), linksView(traffic.value.links, names));
  fly(traffic.value.migrations);
}

let shown;

function drawJobs() {
  const job = selected();
  if (job?.id !== chosen.job) Object.assign(chosen, { job: job?.id ?? "", task: 1 });
  // A retry can end between two listings, and then only the time of the end tells.
  const stamp = job && `${job.state} ${job.finished}`;
  if (shown?.id === job?.id && shown?.stamp !== stamp) for (const feed of [timeline, why, task]) feed.refresh();
  shown = { id: job?.id, stamp };
  timeline.follow(job && { job: job.id });
  why.follow(job && chosen.tab === "why" ? { job: job.id } : undefined);
  task.follow(job && chosen.tab === "logs" ? { job: job.id, index: chosen.task } : undefined);

  drawHeader();
  if (!jobs.value) return;
  draw($("job-count"), jobs.value.total > jobList().length && `${jobList().length} of ${number(jobs.value.total)}; grove jobs lists all`);
  draw($("jobs"), jobsView(jobList(), job));
  $("job").hidden = !job;
  if (!job) return;
  const [feed, view] = {
    timeline: [timeline, (line) => line && timelineView(line)],
    logs: [task, (value) => logsView(job, chosen.task, value)],
    why: [why, (text) => text && h("pre", { tabindex: 0 }, text)],
  }[chosen.tab];
  draw($("job"), jobView(job, chosen.tab, [view(feed.value), !jobs.error && feed.error && h("p.reason", null, feed.error.message)]));
}

function choose(changes) {
  Object.assign(chosen, changes);
  drawJobs();
}

async function change(route, query) {
  const answer = await call("POST", route, query);
  for (const feed of [grid, jobs]) feed.refresh();
  return answer;
}

const actions = {
  select: (id) => id !== chosen.job && choose({ job: id, task: 1 }),
  move(by) {
    const next = jobList()[jobList().indexOf(selected()) + by] ?? selected();
    if (next) actions.select(next.id);
    $("jobs").querySelector('[aria-selected="true"]')?.focus();
  },
  tab: (tab) => choose({ tab }),
  task: (index) => selected() && choose({ tab: "logs", task: Math.min(Math.max(Math.trunc(index) || 1, 1), selected().total) }),
  step: (by) => actions.task(chosen.task + Number(by)),
  failure() {
    const failed = timeline.value?.failed ?? [];
    if (failed.length > 0) actions.task(failed.find((index) => chosen.tab !== "logs" || index > chosen.task) ?? failed[0]);
  },
  async cancel() {
    const job = selected();
    if (!job || ended(job)) return;
    if (!(await ask(`Cancel ${titleOf(job)}?`, "Its running tasks are killed. The results so far are kept, and a retry runs the rest.", { yes: "Cancel the job" }))) return;
    const progress = await change("cancel", { job: job.id });
    tell(`Cancelled ${count(progress.cancelled, "task")} of ${titleOf(job)}.`);
  },
  async retry() {
    const job = selected();
    if (!job || !retriable(job)) return;
    if (!(await ask(`Retry ${titleOf(job)}?`, `${count(job.failed + job.cancelled, "task")} will run again.`, { yes: "Retry" }))) return;
    const retried = await change("retry", { job: job.id }).catch(async (error) => {
      if (!error.which_inputs) throw error;
      const inputs = await ask("The inputs have changed", error.message, { same: "As they were", refresh: "As they are now" });
      return inputs && change("retry", { job: job.id, inputs });
    });
    if (retried) tell(`Queued ${count(retried.tasks, "task")} again.`);
  },
  async pause() {
    if (!grid.value) return;
    const welcome = await change(grid.value.welcome.state === "up" ? "pause" : "resume");
    tell(welcome.state === "up" ? "This node takes other nodes' tasks." : `This node is ${welcome.state}: ${welcome.reason}.`);
  },
  theme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
  },
  grid: () => $("tree").querySelector('[tabindex="0"]')?.focus(),
  find: () => $("find").focus(),
  help: () => $("help").showModal(),
  close: (choice) => document.querySelector("dialog[open]").close(choice ?? ""),
};

const keys = {
  j: ["move", 1], k: ["move", -1], 1: ["tab", "timeline"], 2: ["tab", "logs"], 3: ["tab", "why"], "[": ["step", -1], "]": ["step", 1],
  f: ["failure"], c: ["cancel"], r: ["retry"], p: ["pause"], t: ["theme"], g: ["grid"], "/": ["find"], "?": ["help"],
};
const listKeys = { ArrowDown: ["move", 1], ArrowUp: ["move", -1] };

const perform = (name, argument) => Promise.try(actions[name], argument).catch((error) => tell(error.message, true));

addEventListener("click", ({ target }) => {
  const control = target.closest("[data-do]");
  if (control) perform(control.dataset.do, control.dataset.with);
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const modified = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (modified || document.querySelector("dialog[open]")) return;
  if (target.matches("input")) {
    if (key === "Escape") target.blur();
    if (key === "Enter" && target.id === "find") actions.grid();
    return;
  }
  const beside = target.matches(".node") && neighbour([...$("tree").querySelectorAll(".node")], target, key);
  const action = (target.matches(".row") && listKeys[key]) || keys[key];
  if (beside) beside.focus();
  else if (action) perform(...action);
  else return;
  event.preventDefault();
});

for (const type of ["focusin", "pointerover"]) {
  $("tree").addEventListener(type, ({ target }) => {
    const id = target.closest(".node")?.dataset.node;
    if (!id) return;
    chosen.node = id;
    if (type === "focusin") drawGrid();
    else draw($("picked"), describe(picked()));
  });
}

$("find").addEventListener("input", ({ target }) => {
  chosen.node = (target.value && nodes.values().find((node) => matches(node, target.value))?.id) || "";
  drawGrid();
});

$("job").addEventListener("change", ({ target }) => {
  actions.task(target.valueAsNumber);
  target.value = chosen.task;
});

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
for (const feed of [grid, traffic, jobs]) feed.follow({});
