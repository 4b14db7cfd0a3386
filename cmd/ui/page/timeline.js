// The controller's latest events, newest first.

import { el } from "./dom.js";
import { badge, clockTime, panel, remark } from "./parts.js";

/** @param {HistoryEvent} event */
function eventRow({ time, type, message, severity }) {
  const warning = severity === "warning" && badge("warn", type);
  return el("li", {}, clockTime(time), el("div", {}, warning, " ", el("bdi", {}, message)));
}

/**
 * @param {State} state
 * @param {Filter} matches
 */
export function drawTimeline(state, matches) {
  return panel("Timeline", state.events, (all) => {
    const shown = all.filter((event) => matches(event.service, event.node, event.from, event.to));
    const nothing = all.length > 0 ? "No event matches." : "Nothing has happened yet.";
    return {
      detail: "newest first",
      body: shown.length > 0 ? el("ul", {}, shown.reverse().map(eventRow)) : remark(nothing),
    };
  });
}
