// Asks the server for its readings while the page is visible, and redraws.

import { drawActivity } from "./activity.js";
import { show } from "./dom.js";
import { drawFindings } from "./findings.js";
import { drawNodes } from "./nodes.js";
import { drawPlan } from "./plan.js";
import { drawBanner, drawSummary, findTrouble, PATIENCE_SECONDS } from "./summary.js";
import { drawTimeline } from "./timeline.js";

const POLL_MILLISECONDS = 500;
const READINGS = /** @type {const} */ (["status", "events", "cluster", "plan", "findings"]);
const PANELS = {
  summary: drawSummary,
  activity: drawActivity,
  nodes: drawNodes,
  plan: drawPlan,
  findings: drawFindings,
  timeline: drawTimeline,
};

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filterBox = /** @type {HTMLInputElement} */ (byId("filter"));

/** @type {State | undefined} */
let state;
let serverAnswers = true;

/**
 * A node's whole name matches only itself, or "w1" could never be seen without "w10".
 * @param {string} text
 * @param {ClusterNode[]} nodes
 * @returns {Filter}
 */
function filterFor(text, nodes) {
  if (text && nodes.some((node) => node.hostname === text))
    return (...names) => names.includes(text);
  const wanted = text.trim().toLowerCase();
  return (...names) => !wanted || names.some((name) => name?.toLowerCase().includes(wanted));
}

function draw() {
  const trouble = findTrouble(state, serverAnswers);
  show(byId("banner"), drawBanner(trouble));
  document.body.classList.toggle("stale", Boolean(trouble?.stale));
  const headline = trouble?.title ?? state?.status.value?.state;
  document.title = headline ? `${headline} · swarmctl` : "swarmctl";
  if (!state) return;
  show(byId("engine"), state.engine);
  const matches = filterFor(filterBox.value, state.cluster.value?.nodes ?? []);
  for (const [id, drawPanel] of Object.entries(PANELS)) show(byId(id), drawPanel(state, matches));
}

/** @param {State | undefined} known */
async function fetchState(known) {
  const patience = new AbortController();
  setTimeout(() => patience.abort(), PATIENCE_SECONDS * 1000);
  const response = await fetch(`state?since=${known?.revision ?? 0}`, { signal: patience.signal });
  if (!response.ok) throw new Error(response.statusText);
  /** @type {State} */
  const fresh = await response.json();
  // The server leaves out each value that has not changed.
  for (const reading of READINGS) {
    if (!("value" in fresh[reading])) fresh[reading].value = known?.[reading].value;
  }
  return fresh;
}

async function poll() {
  if (!document.hidden) {
    const fresh = await fetchState(state).catch(() => undefined);
    serverAnswers = fresh !== undefined;
    state = fresh ?? state;
  }
  setTimeout(poll, POLL_MILLISECONDS);
  if (!document.hidden) draw();
}

filterBox.addEventListener("input", draw);
byId("nodes").addEventListener("click", ({ target }) => {
  const tile = target instanceof Element && target.closest("button");
  if (!tile) return;
  filterBox.value = tile.value;
  filterBox.focus();
  draw();
});
poll();
