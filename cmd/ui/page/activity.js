// The drains, the pass and the moves that are under way, and how the latest ones ended.

import { el } from "./dom.js";
import {
  badge,
  clockTime,
  counted,
  duration,
  firstOf,
  heading,
  name,
  remark,
  route,
  serviceName,
} from "./parts.js";

const MOST_ROWS = 100;

/** @type {Record<string, string>} */
const STEPS = {
  add: "starting the new task",
  soak: "checking that the new task stays up",
  mark: "marking the old task",
  retire: "stopping the old task",
  evict: "stopping the old task first",
};

/**
 * @param {string} kind
 * @param {Child} label
 * @param {Child} subject
 * @param {Child} detail
 * @param {Child} time
 */
function row(kind, label, subject, detail, time) {
  const cells = [label, subject, detail, time].map((cell) => el("div", {}, cell));
  return el("li", { class: kind }, cells);
}

/** @param {Drain} drain */
function drainRow({ hostname, step, tasks_left, rollouts, age_seconds }) {
  const waits = rollouts.length > 0 ? `, waiting for the rollout of ${rollouts.join(", ")}` : "";
  const detail = `${step}, ${counted(tasks_left, "task")} left${waits}`;
  return row("drain", badge("warn", "drain"), name(hostname), detail, duration(age_seconds));
}

/** @param {Move} move */
function moveRow(move) {
  const subject = [serviceName(move.service), " ", route(move)];
  const step = STEPS[move.step] ?? move.step;
  return row("move", badge("busy", "move"), subject, step, duration(move.age_seconds));
}

/** @param {Pass} pass */
function passRow(pass) {
  const subject = `Pass ${pass.number} (${pass.trigger})`;
  const counts = `${pass.moved} moved${pass.failed > 0 ? `, ${pass.failed} failed` : ""}`;
  const time = clockTime(pass.started);
  if (!pass.exit_reason) return row("pass", badge("busy", "pass"), subject, counts, time);
  const label = badge(pass.succeeded ? "plain" : "bad", "last pass");
  return row("ended", label, subject, `${pass.exit_reason}, ${counts}`, time);
}

/** @param {FinishedDrain} drain */
function finishedDrainRow({ hostname, status, moved, seconds, time }) {
  const label = badge(status === "drained" ? "plain" : "bad", "last drain");
  const detail = `${status}, ${moved} moved in ${duration(seconds)}`;
  return row("ended", label, name(hostname), detail, clockTime(time));
}

/** @param {Status["kept"][number]} kept */
function keptRow({ service, nodes }) {
  const detail = ["waits with its data for ", name(nodes)];
  return row("kept", badge("warn", "kept"), serviceName(service), detail, "");
}

/** @param {State} state */
export function drawActivity(state) {
  const status = state.status.value;
  if (!status) return [heading("Activity"), el("div", { class: "body" }, remark("Not known."))];
  const { drains, moves, kept, passes, finished_drains, notes } = status;
  const running = [
    ...drains.map(drainRow),
    ...passes.filter((pass) => !pass.exit_reason).map(passRow),
    ...moves.map(moveRow),
  ];
  const rows = [
    ...running,
    ...kept.map(keptRow),
    ...finished_drains.slice(0, 1).map(finishedDrainRow),
    ...passes
      .filter((pass) => pass.exit_reason)
      .slice(0, 1)
      .map(passRow),
  ];
  const detail = `${counted(drains.length, "drain")}, ${counted(moves.length, "move")}`;
  return [
    heading("Activity", el("span", {}, running.length > 0 ? detail : "nothing is moving")),
    el(
      "div",
      { class: "body" },
      el(
        "ul",
        { class: "rows" },
        firstOf(rows, MOST_ROWS, (item) => item),
      ),
      notes.map((note) => remark(note)),
    ),
  ];
}
