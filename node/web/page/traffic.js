import { $, h } from "./dom.js";
import { count, milliseconds, when } from "./format.js";

const maxFlights = 12;

// A node that no survey has met yet goes by the end of its ID.
const nameOf = (names, id) => names.get(id) ?? `…${id.slice(-6)}`;

export function migrationsView(migrations, names, jobs) {
  if (migrations.length === 0) return h("p.empty", null, "No task has moved to or from this node yet.");
  return h("ol.moves", null, migrations.map((move) =>
    h("li", { key: move.serial, title: `Job ${jobs.find((job) => job.id === move.job)?.name || move.job}` },
      h("time.quiet", null, when(move.at)),
      h("span.name", null, h("bdi", null, nameOf(names, move.from)), h("span.quiet", null, " → "), h("bdi", null, nameOf(names, move.to))),
      h("span.quiet", null, count(move.tasks, "task")))));
}

let flown;

// fly sends a dot across the tree for each migration that is new since the last call.
export function fly(migrations) {
  const fresh = migrations.filter((move) => move.serial > flown).slice(0, maxFlights);
  flown = migrations[0]?.serial ?? 0;
  if (fresh.length === 0 || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const stage = $("flights").getBoundingClientRect();
  const centre = (id) => {
    const box = $("tree").querySelector(`[data-node="${CSS.escape(id)}"]`)?.getBoundingClientRect();
    return box && `${box.x + box.width / 2 - stage.x}px ${box.y + box.height / 2 - stage.y}px`;
  };
  const ways = fresh.map((move) => [centre(move.from), centre(move.to)]).filter((ends) => ends.every(Boolean));
  for (const [place, translate] of ways.entries()) {
    const dot = $("flights").appendChild(document.createElement("i"));
    const timing = { duration: 900, delay: (place * 900) / ways.length, easing: "ease-in-out" };
    dot.animate({ translate, opacity: [0, 1, 1, 1, 0] }, timing).onfinish = () => dot.remove();
  }
}

export function linksView(links, names) {
  if (links.length === 0) return h("p.empty", null, "This node has no links. grove invite adds a machine.");
  const rows = links.map((link) => ({ ...link, name: nameOf(names, link.peer) }))
    .sort((a, b) => !a.trips - !b.trips || (a.name < b.name ? -1 : 1));
  return h("table.links", null,
    h("thead", null, h("tr", null, h("th", null, "To"), h("th", null, "Lately"), h("th", null, "Next"), h("th", null, "Last"))),
    h("tbody", null, rows.map((link) =>
      h("tr", { key: link.peer, title: link.error === null ? "Measured only at the handshake" : `Forecasts were off by ${Math.round(link.error * 100)}%` },
        h("td.name", null, link.name),
        h("td", null, link.trips && chart(link.trips)),
        h("td.forecast", null, milliseconds(link.forecast)),
        h("td.measured", null, milliseconds(link.measured))))));
}

// chart draws pairs of a forecast and a measurement, on a scale from zero.
function chart(trips) {
  const top = Math.max(...trips.flat()) || 1;
  const points = trips.length > 1 ? trips : [trips[0], trips[0]];
  const line = (side) => `M${points.map((trip, k) => `${k} ${(1 - trip[side] / top).toFixed(3)}`).join("L")}`;
  return h("svg.chart", { viewBox: `0 -0.1 ${points.length - 1} 1.2`, preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path.measured", { d: line(1) }), h("path.forecast", { d: line(0) }));
}
