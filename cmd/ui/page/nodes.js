// The nodes with their tasks: a card each if they are few, and otherwise a small tile each.

import { el } from "./dom.js";
import { badge, bar, counted, firstOf, hue, name, panel, remark } from "./parts.js";

const MOST_CARDS = 24;
const MOST_CARDS_ABOVE_TILES = 4;
const MOST_GROUPS = 60;
const MOST_SQUARES = 8;
const TILE_LETTERS = 10;

/**
 * A node, with what the controller says about it.
 * @typedef {object} NodeView
 * @property {ClusterNode} node
 * @property {number} tasks
 * @property {number | undefined} memory
 * @property {{tone: Tone, text: string} | undefined} condition What is unusual about it.
 * @property {boolean} busy Tasks are moving to it or from it.
 */

/** @param {TaskGroup[]} groups */
function countTasks(groups) {
  return groups.reduce((sum, group) => sum + group.count, 0);
}

/**
 * @param {ClusterNode} node
 * @param {Status | null | undefined} status
 * @returns {NodeView["condition"]}
 */
function conditionOf(node, status) {
  const moves = status?.moves ?? [];
  if (node.state === "down") return { tone: "bad", text: "down" };
  if (status?.drains.some((drain) => drain.node === node.id)) {
    return { tone: "warn", text: "draining" };
  }
  if (node.state === "unknown") return { tone: "warn", text: "unknown" };
  if (node.availability === "drain") return { tone: "plain", text: "drained" };
  if (node.availability === "pause") return { tone: "plain", text: "paused" };
  if (moves.some((move) => move.to === node.hostname)) return { tone: "busy", text: "moving in" };
  if (moves.some((move) => move.from === node.hostname)) {
    return { tone: "busy", text: "moving out" };
  }
  return undefined;
}

/**
 * @param {ClusterNode[]} nodes
 * @param {Status | null | undefined} status
 * @returns {NodeView[]}
 */
function viewsOf(nodes, status) {
  const memory = new Map(status?.nodes.map((node) => [node.id, node.memory_percent]));
  return nodes.map((node) => {
    const condition = conditionOf(node, status);
    const busy = condition?.tone === "busy" || condition?.text === "draining";
    return { node, tasks: countTasks(node.tasks), memory: memory.get(node.id), condition, busy };
  });
}

/** @param {TaskGroup} group */
function groupRow({ service, phase, count }) {
  const squares = Array.from({ length: count > MOST_SQUARES ? 1 : count }, () => el("i", {}));
  return el(
    "li",
    { class: `${hue(service)} ${phase}`, title: `${service}: ${count} ${phase}` },
    name(service),
    phase !== "running" && el("em", {}, phase),
    el("span", { class: "squares" }, count > MOST_SQUARES && `${count} ×`, squares),
  );
}

/**
 * @param {NodeView} view
 * @param {Filter} matches
 */
function card({ node, tasks, memory, condition }, matches) {
  const groups = node.tasks.filter((group) => matches(node.hostname, group.service));
  const used = memory === undefined ? "" : ` · ${Math.round(memory)}% memory`;
  return el(
    "article",
    { class: `card ${condition?.tone ?? ""}` },
    el("h3", {}, name(node.hostname), condition && badge(condition.tone, condition.text)),
    el("p", {}, `${node.role} · ${counted(tasks, "task")}${used}`),
    el("ul", {}, firstOf(groups, MOST_GROUPS, groupRow)),
  );
}

/**
 * Names in one cluster mostly differ at the end of their first label.
 * @param {string} hostname
 */
function shortName(hostname) {
  const label = [...hostname.replace(/\.\D.*/, "")];
  const end = label.slice(-TILE_LETTERS).join("");
  const whole = label.length <= TILE_LETTERS || label.at(-TILE_LETTERS - 1) === "-";
  return whole ? end : `…${end.slice(1)}`;
}

/**
 * @param {NodeView} view
 * @param {number} most The tasks of the fullest node.
 */
function tile({ node, tasks, condition }, most) {
  const facts = [node.role, counted(tasks, "task"), condition?.text].filter(Boolean).join(", ");
  const title = `${node.hostname}: ${facts}`;
  return el(
    "button",
    { class: `tile ${condition?.tone ?? ""}`, title, "aria-label": title, value: node.hostname },
    el("bdi", { class: "name" }, shortName(node.hostname)),
    el("span", {}, `${tasks}`),
    bar(tasks, most),
  );
}

/**
 * A badge for each condition that some node is in. It is also the key to the tiles' colours.
 * @param {NodeView[]} views
 */
function conditionCounts(views) {
  const conditions = views.flatMap((view) => view.condition ?? []);
  const tones = new Map(conditions.map(({ text, tone }) => [text, tone]));
  return [...tones].map(([text, tone]) =>
    badge(tone, `${conditions.filter((one) => one.text === text).length} ${text}`),
  );
}

/**
 * @param {NodeView[]} views
 * @param {Filter} matches
 */
function drawViews(views, matches) {
  /** @param {NodeView[]} some */
  const cards = (some) => some.map((view) => card(view, matches));
  if (views.length === 0) return remark("No node or service matches.");
  if (views.length <= MOST_CARDS) return el("div", { class: "cards" }, cards(views));
  const most = Math.max(...views.map((view) => view.tasks));
  const busy = views.filter((view) => view.busy).slice(0, MOST_CARDS_ABOVE_TILES);
  return [
    el("div", { class: "cards brief" }, cards(busy)),
    el(
      "div",
      { class: "tiles" },
      views.map((view) => tile(view, most)),
    ),
    remark("Each node is filled by its number of tasks. Click one to list them."),
  ];
}

/** @param {TaskGroup[]} groups */
function drawUnplaced(groups) {
  const services = groups.map((group) => group.service).join(", ");
  const text = `${counted(countTasks(groups), "task")} waiting for a node: ${services}`;
  return groups.length > 0 && el("p", { class: "failure" }, text);
}

/**
 * @param {State} state
 * @param {Filter} matches
 */
export function drawNodes(state, matches) {
  return panel("Nodes", state.cluster, ({ nodes, unplaced }) => {
    const all = viewsOf(nodes, state.status.value);
    const shown = all.filter(({ node }) =>
      matches(node.hostname, ...node.tasks.map((group) => group.service)),
    );
    const tasks = all.reduce((sum, view) => sum + view.tasks, 0);
    const some = shown.length < all.length ? `${shown.length} of ` : "";
    return {
      detail: [
        `${some}${counted(all.length, "node")}, ${counted(tasks, "task")} `,
        all.length > MOST_CARDS && conditionCounts(all),
      ],
      body: [el("div", {}, drawUnplaced(unplaced)), drawViews(shown, matches)],
    };
  });
}
