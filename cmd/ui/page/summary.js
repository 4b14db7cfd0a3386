// The banner and the row of facts at the top.

import { el } from "./dom.js";
import { duration, name } from "./parts.js";

export const PATIENCE_SECONDS = 8;

/** @type {Record<string, Tone>} */
const STATE_TONES = { idle: "good", stopped: "bad", syncing: "warn" };

/**
 * @typedef {object} Trouble
 * @property {Tone} tone
 * @property {string} title
 * @property {string} detail
 * @property {boolean} [stale] Nothing on the page is current.
 */

/**
 * The worst reason not to trust the page, if there is one.
 * @param {State | undefined} state
 * @param {boolean} serverAnswers
 * @returns {Trouble | undefined}
 */
export function findTrouble(state, serverAnswers) {
  if (!serverAnswers || !state) {
    const detail = "If it has stopped, start it again and open the new URL that it prints.";
    return { tone: "bad", title: "Lost swarmctl ui.", detail, stale: true };
  }
  const { value: status, error, age_seconds: age, waiting_seconds: waited } = state.status;
  if (error || waited > PATIENCE_SECONDS) {
    const why = error ?? `${state.engine} has not answered for ${duration(waited)}`;
    const shown = age === null ? "" : `This is how it looked ${duration(age)} ago. `;
    const title = age === null ? "Cannot reach the cluster." : "Lost the cluster.";
    return { tone: "bad", title, detail: `${shown}Still trying: ${why}`, stale: true };
  }
  if (age === null) return undefined;
  if (!status) {
    const detail = "Moves, drains and the timeline need one. Run swarmctl install.";
    return { tone: "warn", title: "No controller has published a status.", detail };
  }
  if (status.controller.healthy === false) {
    const old = duration(status.age_seconds);
    const detail = `The activity shown is from ${old} ago: ${status.controller.detail}.`;
    return { tone: "bad", title: "No controller is at work.", detail };
  }
  return undefined;
}

/** @param {Trouble | undefined} trouble */
export function drawBanner(trouble) {
  if (!trouble) return [];
  return el(
    "p",
    { class: `trouble ${trouble.tone}` },
    el("strong", {}, trouble.title),
    " ",
    trouble.detail,
  );
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {string} [hint]
 */
function fact(label, value, hint = "") {
  return el("div", { class: "fact", title: hint }, el("dt", {}, label), el("dd", {}, value || "–"));
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
function light(tone, text) {
  return el("span", { class: `light ${tone}` }, text);
}

/** @param {boolean | undefined} healthy */
function health(healthy) {
  if (healthy === undefined) return light("plain", "health unknown");
  return healthy ? light("good", "healthy") : light("bad", "unhealthy");
}

/** @param {State} state */
export function drawSummary(state) {
  const status = state.status.value;
  const queues = Object.entries(status?.queue_depths ?? {}).map(([queue, depth]) =>
    el("span", { class: "queue" }, `${depth} `, el("small", {}, queue), " "),
  );
  return [
    fact("State", status && light(STATE_TONES[status.state] ?? "busy", status.state)),
    fact("Controller", status && health(status.controller.healthy), status?.controller.detail),
    fact("Leader", status && name(status.leader_hostname)),
    fact(
      "Status published",
      status && `${duration(status.age_seconds + (state.status.age_seconds ?? 0))} ago`,
      "The leader publishes only when something changes, so an idle cluster's status is old.",
    ),
    fact("Queue depths", status && queues),
  ];
}
