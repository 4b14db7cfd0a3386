// What swarmctl doctor finds, worst first.

import { el } from "./dom.js";
import { badge, counted, firstOf, name, panel, remark, serviceName } from "./parts.js";

const MOST_ROWS = 100;

/** @type {Record<string, Tone>} */
const TONES = { error: "bad", warning: "warn" };

/** @param {Finding} finding */
function findingRow({ severity, service, node, reason, advice }) {
  return el(
    "li",
    {},
    el(
      "h3",
      {},
      badge(TONES[severity] ?? "plain", severity),
      service && serviceName(service),
      node && name(node),
      el("small", {}, reason.replaceAll("_", " ")),
    ),
    el("p", {}, advice),
  );
}

/**
 * @param {State} state
 * @param {Filter} matches
 */
export function drawFindings(state, matches) {
  return panel("Findings", state.findings, (all) => {
    const shown = all.filter((finding) => matches(finding.service, finding.node));
    const counts = Object.keys(TONES).map((severity) =>
      counted(all.filter((finding) => finding.severity === severity).length, severity),
    );
    const nothing = all.length > 0 ? "No finding matches." : "swarmctl doctor finds nothing.";
    return {
      detail: counts.join(", "),
      body:
        shown.length > 0 ? el("ul", {}, firstOf(shown, MOST_ROWS, findingRow)) : remark(nothing),
    };
  });
}
