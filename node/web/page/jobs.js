import { h } from "./dom.js";
import { count, duration, number, when } from "./format.js";

export const ended = (job) => job.state !== "queued" && job.state !== "running";
export const retriable = (job) => ended(job) && job.failed + job.cancelled > 0 && !job.remote;
export const titleOf = (job) => job.name || job.id;

const parts = ["succeeded", "failed", "cancelled", "running"];

const counts = (job) => [...parts, "queued"].filter((part) => job[part] > 0).map((part) => `${number(job[part])} ${part}`).join(", ");

function timing(job) {
  if (ended(job)) return job.finished && `took ${duration((new Date(job.finished) - new Date(job.submitted)) / 1000)}`;
  return job.remaining_s ? `${duration(Math.ceil(job.remaining_s))} left` : "–";
}

export function jobsView(jobs, selected) {
  if (jobs.length === 0) return h("p.empty", null, "No jobs yet. Try ", h("code", null, "grove run -- echo hello ::: a b c"));
  return h("div", { role: "listbox", "aria-label": "Jobs" }, jobs.map((job) =>
    h("div.row", {
      key: job.id, role: "option", "data-do": "select", "data-with": job.id,
      "aria-selected": String(job === selected), tabindex: job === selected ? 0 : -1,
    },
    h("span.status", { class: job.state }, job.held ? "held" : job.state),
    h("span.name", null, h("b", null, titleOf(job)), h("code.quiet", null, job.command)),
    h("span.progress", { title: counts(job) }, parts.map((part) => job[part] > 0 && h("i", { class: part, "--part": job[part] / job.total }))),
    h("span.amount", null, number(job.succeeded + job.failed), h("span.quiet", null, ` / ${number(job.total)}`)),
    h("span.amount.quiet", null, timing(job)))));
}

export const tabs = { timeline: "Timeline", logs: "Logs", why: "Why" };

export function jobView(job, tab, panel) {
  return [
    h("div.title", null,
      h("h2.name", null, titleOf(job)),
      h("span.quiet.name", { id: "counts" }, `${counts(job)} · submitted ${when(job.submitted)}`),
      h("div.tabs", { role: "tablist" }, Object.entries(tabs).map(([name, label]) =>
        h("button", { role: "tab", id: `tab-${name}`, "aria-selected": String(name === tab), "data-do": "tab", "data-with": name }, label))),
      ended(job)
        ? h("button", { id: "act", "data-do": "retry", disabled: !retriable(job), title: job.remote && "Retry it on the node that submitted it" }, "Retry")
        : h("button", { id: "act", "data-do": "cancel" }, "Cancel")),
    h("div", { key: tab, id: "panel", role: "tabpanel", "aria-labelledby": `tab-${tab}` }, panel),
  ];
}

export function logsView(job, index, task) {
  const step = (by, label, sign) => h("button", { "data-do": "step", "data-with": by, "aria-label": label }, sign);
  return [
    h("div.pager", null,
      step(-1, "Previous task", "‹"),
      h("input", { id: "index", type: "number", min: 1, max: job.total, value: index, "aria-label": "The task's index" }),
      step(1, "Next task", "›"),
      job.failed > 0 && h("button", { key: "failed", "data-do": "failure" }, "Next failed"),
      task?.result && h("span.status", { key: "state", class: task.result.state }, task.result.state),
      task && h("span.name.quiet", { key: "how" }, task.values && h("code", null, task.values, " · "), outcome(job, task.result))),
    task?.result && [output("stdout", task.stdout, job, index), output("stderr", task.stderr, job, index)],
    task?.result && !task.stdout.head && !task.stderr.head && h("p.empty", null, "It printed nothing."),
    task?.result?.reason && h("p.reason", null, task.result.reason),
  ];
}

function outcome(job, result) {
  if (!result) return ended(job) ? "cancelled" : "no result yet: its output comes when it ends";
  return [
    `on ${result.node}`, duration(result.run_s), result.exit && `exit code ${result.exit}`, result.signal && `signal ${result.signal}`,
    result.attempts > 1 && `attempt ${result.attempts}`,
  ].filter(Boolean).join(" · ");
}

const lines = (text) => text.replaceAll(/\r\n?/g, "\n");

function output(name, { head, skipped, tail }, job, index) {
  return head && h("div.output", { key: name }, h("h3", null, name),
    h("pre", { id: name, tabindex: 0 }, lines(head),
      skipped > 0 && h("span.gap", null, `${count(skipped, "byte")} left out. For all of it: grove logs ${job.id} ${index}`),
      lines(tail)));
}
