import { h } from "./dom.js";
import { count, duration, number } from "./format.js";

// The drawings are this wide in their own units.
const width = 1000;

// Steps between the marks of the axis, in seconds.
const steps = [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

export function timelineView(line) {
  const chips = (label, tasks) => tasks.length > 0 && h("p.chips", { key: label }, h("span.quiet", null, label), tasks.map(({ index, node }) =>
    h("button", { key: index, class: label.toLowerCase(), title: node && `on ${node}`, "data-do": "task", "data-with": index }, number(index))));
  return [
    line.lanes.length > 0 ? lanesView(line) : h("p.empty", null, "No task has a result."),
    line.unread > 0 && h("p.quiet", { key: "unread" }, `Reading ${count(line.unread, "more result")}…`),
    chips("Failed", line.failed.map((index) => ({ index }))),
    chips("Running", line.running.slice(0, 10)),
  ];
}

function lanesView({ lanes, spans, step_s }) {
  const length = lanes[0].busy.length * step_s;
  const top = Math.max(...lanes.map((lane) => Math.max(...lane.busy))) || 1;
  const byLane = Map.groupBy(spans, (span) => span.lane);
  const step = steps.find((seconds) => length / seconds <= 8) ?? Math.ceil(length / 8 / 86400) * 86400;
  const marks = Array.from({ length: Math.ceil((length * 0.96) / step) }, (_, k) => k * step);
  return h("div.lanes", { key: "lanes", class: lanes.length > 12 && "many" },
    lanes.map((lane, place) => [
      h("span.name", { title: [lane.site, lane.cluster, lane.node].filter(Boolean).join("/") }, lane.node || [lane.site, lane.cluster].filter(Boolean).join("/") || "all nodes"),
      h("svg.lane", { viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none", role: "img", "aria-label": count(lane.tasks, "task") },
        spans.length > 0 ? bars(byLane.get(place) ?? [], length) : area(lane, top)),
      h("span.amount.quiet", null, number(lane.tasks)),
    ]),
    h("span"),
    h("div.axis.quiet", null, marks.map((at) => h("span", { "--at": at / length }, at ? duration(at) : "0"))));
}

// bars draws each task, in the first row that is free when it starts.
function bars(spans, length) {
  const ends = [];
  const rows = spans.map((span) => {
    const free = ends.findIndex((end) => end <= span.start_s), row = free < 0 ? ends.length : free;
    ends[row] = span.end_s;
    return row;
  });
  return spans.map((span, k) => h("rect", {
    key: span.index, class: span.failed ? "failed" : "succeeded", "data-do": "task", "data-with": span.index,
    x: (span.start_s / length) * width, width: Math.max(((span.end_s - span.start_s) / length) * width - 1.5, 1.5),
    y: (rows[k] + 0.08) / ends.length, height: 0.84 / ends.length,
  }, h("title", null, `Task ${span.index}: ${duration(span.end_s - span.start_s)}`)));
}

// area draws how many tasks ran at once, with a mark wherever some failed.
function area({ busy, failures }, top) {
  const x = (k) => ((k * width) / busy.length).toFixed(1);
  return [
    h("path.succeeded", { d: `M0 1${busy.map((tasks, k) => `V${(1 - tasks / top).toFixed(3)}H${x(k + 1)}`).join("")}V1Z` }),
    h("path.failed", { d: failures.map((failed, k) => (failed ? `M${x(k)} 0h3v.4h-3Z` : "")).join("") }),
  ];
}
