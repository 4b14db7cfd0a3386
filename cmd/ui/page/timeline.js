// The controller's latest events, newest first.

import { el } from "./dom.js";
import { clockTime, panel, remark } from "./parts.js";

/** @param {HistoryEvent} event */
function eventRow({ time, type, message, severity }) {
  return el(
    "li",
    { class: severity === "warning" ? "warn" : "plain" },
    clockTime(time),
    el("div", {}, el("b", {}, type), " ", el("bdi", {}, message)),
  );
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
