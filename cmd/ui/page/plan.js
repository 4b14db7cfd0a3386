// What a pass would do now: each node before and after, and the moves.

import { el } from "./dom.js";
import { badge, bar, counted, firstOf, name, panel, remark, route, serviceName } from "./parts.js";

const MOST_ROWS = 100;

/** @param {PlannedNode} node */
function change(node) {
  return Math.abs(node.after - node.before);
}

/**
 * @param {PlannedNode} node
 * @param {number} most
 */
function nodeRow({ hostname, before, after, memory_before, memory_after }, most) {
  const memory =
    memory_before !== undefined &&
    memory_after !== undefined &&
    el("small", {}, `memory ${Math.round(memory_before)} → ${Math.round(memory_after)}%`);
  return el(
    "li",
    {},
    name(hostname),
    el("span", { class: "pair" }, bar(before, most, "before"), bar(after, most, "after")),
    el(
      "span",
      { class: "numbers" },
      before === after ? `${before}` : `${before} → ${after}`,
      memory,
    ),
  );
}

/** @param {Plan["moves"][number]} move */
function moveRow(move) {
  const warning = move.interrupts && badge("bad", "interrupts");
  return el("li", {}, serviceName(move.service), " ", route(move), " ", warning);
}

/** @param {Plan["skipped"][number]} skip */
function skipRow({ service, reason, advice }) {
  const cure = el("p", { class: "advice" }, advice);
  return el(
    "li",
    {},
    serviceName(service),
    " ",
    badge("plain", `skipped: ${reason.replaceAll("_", " ")}`),
    cure,
  );
}

/**
 * @param {State} state
 * @param {Filter} matches
 */
export function drawPlan(state, matches) {
  return panel("Plan", state.plan, (plan) => {
    const moves = plan.moves.filter((move) => matches(move.service, move.from, move.to));
    const skipped = plan.skipped.filter((skip) => matches(skip.service));
    const touched = new Set(moves.flatMap((move) => [move.from, move.to]));
    const nodes = plan.nodes
      .filter((node) => matches(node.hostname) || touched.has(node.hostname))
      .sort((a, b) => change(b) - change(a));
    const most = Math.max(...plan.nodes.flatMap((node) => [node.before, node.after]));
    const key = [
      el("span", { class: "key before" }, "before"),
      el("span", { class: "key" }, "after"),
    ];
    const balance = el(
      "div",
      {},
      el("h3", {}, "Replicated tasks", key),
      el(
        "ul",
        { class: "balance" },
        firstOf(nodes, MOST_ROWS, (node) => nodeRow(node, most)),
      ),
    );
    const steps = el(
      "div",
      {},
      el("h3", {}, "Moves"),
      moves.length === 0 && remark("None."),
      el("ul", {}, firstOf(moves, MOST_ROWS, moveRow), firstOf(skipped, MOST_ROWS, skipRow)),
    );
    const count =
      plan.moves.length > 0 ? `make ${counted(plan.moves.length, "move")}` : "move nothing";
    return {
      detail: `a pass would ${count}`,
      body: [
        el("div", { class: "halves" }, balance, steps),
        plan.notes.map((note) => remark(note)),
      ],
    };
  });
}
