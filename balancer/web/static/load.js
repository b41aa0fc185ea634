// Load over time, and the heaviest topics.

import { el, svg, table } from "./dom.js";
import { bytes, clock, dimensions } from "./units.js";

const measured = dimensions.slice(0, 4);

export function charts(all) {
  return measured.map(({ field, title, write }) => {
    const samples = all.filter((sample) => sample.most[field] > 0); // the others were taken before it was known
    if (samples.length < 2) return el("figure", el("figcaption", title, el("span.quiet", " no data yet")));
    const [first, last, top] = [samples[0], samples.at(-1), Math.max(...samples.map((sample) => sample.most[field]))];
    const across = (sample) => (100 * (Date.parse(sample.at) - Date.parse(first.at))) / (Date.parse(last.at) - Date.parse(first.at));
    const line = (which) => samples.map((sample) => `${across(sample)},${100 - (95 * sample[which][field]) / top}`);
    return el("figure", el("figcaption", title, el("span.quiet", ` now ${write(last.least[field])} to ${write(last.most[field])}`)),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `${title}, at most ${write(top)}` },
        svg("polygon", { points: [...line("most"), ...line("least").reverse()].join(" ") }), svg("polyline", { points: line("mean").join(" ") })),
      el("div.spread.quiet", el("small", clock(first.at)), el("small", `peak ${write(top)}`)));
  });
}

export function topics(heaviest) {
  return table(["Topic", ...measured.map((d) => d.title), "Remote"], heaviest.map((topic) => [
    topic.name, ...measured.map((d) => el("td.figure", d.write(topic.load[d.field]))), el("td.figure", bytes(topic.remoteBytes)),
  ]));
}
