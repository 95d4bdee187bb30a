import { h } from "./dom.js";
import { count, number } from "./format.js";

// A larger grid has a square for each node, in place of a card.
const maxCards = 48;

const stateWords = { busy: "in use by its owner", paused: "paused", draining: "draining", down: "down" };

// nodesOf maps IDs to nodes, in the order of the tree.
export function nodesOf(grid) {
  return new Map(grid.sites.flatMap((site) => site.clusters.flatMap((cluster) => cluster.members.map((node) => [node.id, node]))));
}

export function describe(node) {
  return [
    node.name + (node.self ? " (this node)" : ""),
    stateWords[node.state],
    node.state !== "down" && `${node.running} of ${count(node.slots, "slot")} running, idleness ${node.idleness}`,
    node.suspended && `${node.suspended} suspended`,
    node.role,
    node.manages && `manages its ${node.manages.join(", ")}`,
  ].filter(Boolean).join(" · ");
}

export const matches = (node, sought) => node.name.toLowerCase().includes(sought.toLowerCase());

export function treeView(grid, picked, sought) {
  const dense = grid.nodes > maxCards;
  const nodeView = (node) => h("button.node", {
    key: node.id, "data-node": node.id, "aria-label": describe(node), tabindex: node === picked ? 0 : -1,
    class: `${node.state} ${shade(node)}${node.self ? " self" : ""}${matches(node, sought) ? "" : " faded"}`,
  }, !dense && card(node));

  return h("div.sites", { class: dense && "dense" }, grid.sites.map((site) =>
    h("div.site", { key: site.name, role: "group", "aria-label": `Site ${site.name}` },
      h("h3", null, h("span.name", null, site.name), h("span.quiet", null, usage(site))),
      site.clusters.map((cluster) =>
        h("div.cluster", { key: cluster.name, role: "group", "aria-label": `Cluster ${cluster.name}` },
          h("h4.name", { title: `${cluster.name}: ${usage(cluster)}` }, cluster.name),
          h("div.members", null, cluster.members.map(nodeView)))))));
}

const usage = (group) => `${group.down > 0 ? `${number(group.down)} down · ` : ""}${number(group.running)}/${number(group.slots)} slots`;

const used = (node) => Math.min(node.running / (node.slots || 1), 1);

// A few classes style a thousand squares several times faster than a property on each.
function shade(node) {
  if (node.running === 0) return node.idleness < 50 ? "slow" : "free";
  return used(node) === 1 ? "full" : used(node) > 0.5 ? "most" : "some";
}

const card = (node) => [
  h("span.line", null, h("span.name", null, node.name), node.manages && h("span.manager", { title: `manages its ${node.manages.join(", ")}` })),
  h("span.slots", { "--used": used(node), "--slots": node.slots > 0 && node.slots <= 16 ? node.slots : 1 }),
  h("span.line.quiet", null,
    h("span", null, node.state !== "down" && `${node.running}/${node.slots}`),
    h("span.state", null, node.state === "up" ? `idleness ${node.idleness}` : node.state === "busy" ? "owner" : node.state)),
];

export function summaryView(grid, self, jobs) {
  const figure = (value, label) => h("span.figure", null, h("b", null, value), " ", label);
  const up = grid.nodes - grid.down;
  return [
    figure(number(up), `${up === 1 ? "node" : "nodes"} up${grid.down ? `, ${number(grid.down)} down` : ""}`),
    figure(`${number(grid.running)}/${number(grid.slots)}`, "slots busy"),
    jobs && figure(number(jobs.unfinished), jobs.unfinished === 1 ? "job active" : "jobs active"),
    h("span.here", { key: "here", class: grid.welcome.state, title: grid.welcome.reason }, self?.name, grid.welcome.state !== "up" && ` is ${grid.welcome.state}`),
    h("button", { key: "pause", id: "pause", "data-do": "pause", "aria-keyshortcuts": "p", title: "Whether this node runs other nodes' tasks" },
      grid.welcome.state === "up" ? "Pause" : "Resume"),
  ];
}

// neighbour returns the node's button that an arrow key leads to.
export function neighbour(buttons, from, key) {
  const place = buttons.indexOf(from);
  const along = { ArrowLeft: place - 1, ArrowRight: place + 1, Home: 0, End: buttons.length - 1 };
  if (key in along) return buttons[along[key]];
  const direction = { ArrowUp: -1, ArrowDown: 1 }[key];
  const here = from.getBoundingClientRect();
  let nearest, least = Infinity;
  for (const button of direction ? buttons : []) {
    const there = button.getBoundingClientRect();
    const ahead = (there.y - here.y) * direction, distance = ahead + 3 * Math.abs(there.x - here.x);
    if (ahead > 1 && distance < least) [nearest, least] = [button, distance];
  }
  return nearest;
}
