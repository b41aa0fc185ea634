// Brokers against their bands: a table of gauges, and for a large cluster a map of tiles above it.

import { el, table, visible } from "./dom.js";
import { dimensions } from "./units.js";

// Past this many brokers, the table keeps to those that are furthest from their share.
export const few = 24;
const furthest = 12;
const marks = { past: "!", above: "▲", below: "▼", within: "" };

function standing(broker, { field }) {
  const [load, rounding] = [broker.load[field], 1 + 1e-6];
  if (broker.limit[field] > 0 && load > broker.limit[field] * rounding) return "past";
  if (broker.high[field] > 0 && load > broker.high[field] * rounding) return "above";
  return load * rounding < broker.low[field] ? "below" : "within";
}

// worst is the dimension in which the broker most needs a look, and how much.
function worst(broker, among) {
  return among.map((d) => {
    const urgency = { past: 200, above: 100, below: 100, within: 0 }[standing(broker, d)];
    return { d, score: urgency + Math.min(99, Math.abs(broker.load[d.field] / broker.fair[d.field] - 1) || 0) };
  }).reduce((a, b) => (b.score > a.score ? b : a));
}

function gauge(broker, d, scale, was) {
  const part = (name, from, to) => {
    const piece = el(`i.${name}`);
    piece.style.left = `${(100 * from) / scale}%`;
    if (to !== undefined) piece.style.width = `${(100 * (to - from)) / scale}%`;
    return piece;
  };
  const [load, limit, state] = [broker.load[d.field], broker.limit[d.field], standing(broker, d)];
  const changed = was !== undefined && d.write(was) !== d.write(load);
  return el(`td.figure.${state}`, changed && el("small.quiet", `${d.write(was).replace("/s", "")} → `), el("span", `${d.write(load)} ${marks[state]}`),
    el("div.gauge", part("range", broker.low[d.field], broker.high[d.field]), part("value", 0, load),
      limit > 0 && limit <= scale && part("limit", limit), changed && part("was", was)));
}

function map(brokers, among, states) {
  const racks = Map.groupBy(brokers, (broker) => broker.rack);
  return el("div.racks", [...racks].map(([rack, members]) => {
    const tiles = members.map((broker) => {
      const { d } = worst(broker, among);
      const health = states?.get(broker.id).health ?? "up";
      const tile = health === "up" ? el(`i.${standing(broker, d)}`, marks[standing(broker, d)]) : el("i.past", "✕");
      tile.title = visible(`broker ${broker.id}, ${health}: ${d.title} ${d.write(broker.load[d.field])}, fair share ${d.write(broker.fair[d.field])}`);
      return tile;
    });
    const off = tiles.filter((tile) => tile.className !== "within").length;
    const grid = el("div.tiles", tiles);
    grid.ariaHidden = "true"; // the line above it and the table say the same
    return el("div", el("strong", rack || "no rack"), el("span.quiet", ` ${off} of ${members.length} off`), grid);
  }));
}

function stateCell({ health, role, source, note, sourceProblem }) {
  const problem = [note, !["down", "dead", "fenced"].includes(health) && sourceProblem].filter(Boolean).join("; ");
  return el("td", el(health === "up" ? "span" : "strong.bad", [health, role].filter(Boolean).join(", ")),
    source && el("small.quiet", ` · ${source}`), problem && el("div.warn", el("small", problem)));
}

// brokerView shows an assessment. With `before` it shows a plan's outcome; `states` adds what the daemon makes of each broker.
export function brokerView(assessment, { before, states, goal, filter } = {}) {
  const known = dimensions.filter((d) => !assessment.goals.some((g) => g.goal === d.goal && g.unknown));
  const among = known.some((d) => d.goal === goal) ? known.filter((d) => d.goal === goal) : known;
  const all = assessment.brokers.toSorted((a, b) => a.rack.localeCompare(b.rack) || a.id - b.id);
  const earlier = new Map(before?.brokers.map((broker) => [broker.id, broker]));
  const scales = known.map(({ field }) => 1.05 * Math.max(1e-9, ...all.flatMap((b) => [b.load[field], b.high[field], earlier.get(b.id)?.load[field] ?? 0])));

  let [shown, caption] = [all, ""];
  if (all.length > few) {
    const score = (b) => (states && states.get(b.id).health !== "up" ? 1000 : worst(earlier.get(b.id) ?? b, among).score);
    const matching = all.filter((b) => !filter || String(b.id) === filter || b.rack.includes(filter));
    shown = matching.map((b) => [score(b), b]).sort((a, b) => b[0] - a[0]).slice(0, furthest).map(([, b]) => b);
    caption = `The ${shown.length} of ${matching.length} brokers that ${before ? "were" : "are"} furthest from their share`;
  }
  const rows = shown.map((b, i) => [
    el("td.quiet", all.length > few || b.rack !== shown[i - 1]?.rack ? b.rack : ""), el("th", b.id), ...(states ? [stateCell(states.get(b.id))] : []),
    ...known.map((d, k) => gauge(b, d, scales[k], before && (earlier.get(b.id)?.load[d.field] ?? 0))),
  ]);
  const maps = all.length <= few ? [] : before
    ? [el("strong", "Before"), map(before.brokers, among), el("strong", "After"), map(all, among)] : [map(all, among, states)];
  const loads = el("div.wide.loads", table(["Rack", "Broker", ...(states ? ["State"] : []), ...known.map((d) => d.title)], rows, caption));
  loads.style.setProperty("--gauges", known.length);
  return [...maps, loads];
}

export function goalChips(goals, ignored = []) {
  return goals.map((g) => {
    if (g.unknown) return el("li", `${g.goal}: no data`);
    if (g.idle || (!g.met && ignored.includes(g.goal))) return el("li", `${g.goal}: ${g.met ? "" : "uneven, but "}little used`);
    if (g.met) return el("li.within", `✓ ${g.goal}`);
    return el(g.overLimit ? "li.past" : "li.above", `${g.goal}: ${g.misses} off`);
  });
}

export const obstacles = (goals) => goals.filter((g) => g.misses && g.obstacle)
  .map((g) => el("li.warn", `${g.goal}: ${[g.obstacle, g.remedy].filter(Boolean).join("; remedy: ")}`));
