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

/** @type {Record<string, string>} */
const COPY_STEPS = {
  stopping: "stopping the service",
  "last-pass": "copying the last changes",
  starting: "starting the service",
  recalling: "finding which copy is the true one",
  proving: "checking that the service stays up",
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

/** @param {number} bytes */
function size(bytes) {
  const mebibytes = bytes / 2 ** 20;
  return mebibytes < 1024 ? `${mebibytes.toFixed(1)} MiB` : `${(mebibytes / 1024).toFixed(2)} GiB`;
}

/** @param {Copy} copy */
function copyRow(copy) {
  const subject = [...copy.services.flatMap((one) => [serviceName(one), " "]), route(copy)];
  const parts = [COPY_STEPS[copy.step] ?? copy.step];
  if (copy.step === "copying" && copy.bytes > 0) {
    parts.push(`${size(copy.bytes_done)} of ${size(copy.bytes)}`);
    parts.push(`${size(copy.bytes_per_second)}/s`);
  }
  if (copy.expected_pause_seconds > 0) {
    parts.push(`expected pause ${duration(copy.expected_pause_seconds)}`);
  }
  if (copy.waits_for) parts.push(`waiting: ${copy.waits_for}`);
  return row("move", badge("busy", "copy"), subject, parts.join(", "), duration(copy.age_seconds));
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
  const { drains, copies, moves, kept, passes, finished_drains, notes } = status;
  const running = [
    ...drains.map(drainRow),
    ...passes.filter((pass) => !pass.exit_reason).map(passRow),
    ...copies.map(copyRow),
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
  const moving = moves.length + copies.length;
  const detail = `${counted(drains.length, "drain")}, ${counted(moving, "move")}`;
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
