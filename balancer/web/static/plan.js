// Dry runs, and applying one.

import { acting, call, change } from "./api.js";
import { brokerView, goalChips, obstacles } from "./brokers.js";
import { $, el, fill, table } from "./dom.js";
import { bytes, count, duration } from "./units.js";

const listedMoves = 100;
let shown;

function request({ goal, gigabytes, add, remove, leadersOnly }) {
  return {
    goals: goal.value ? [goal.value] : [], leadersOnly: leadersOnly.checked, addBrokers: Number(add.value),
    maxBytes: gigabytes.value ? gigabytes.value * 1e9 : undefined, removeBrokers: (remove.value.match(/\d+/g) ?? []).map(Number),
  };
}

function summary({ id, cost, moveCount, expectedTime, hypothetical }) {
  if (moveCount === 0) return [el("strong", "Nothing to do.")];
  const left = cost.remoteBytes > 0 ? `, leaves ${bytes(cost.remoteBytes)} in object storage` : "";
  return [
    el("strong", `Plan ${id} copies ${bytes(cost.bytes + cost.diskBytes)}${left}. `),
    `${count(cost.replicaMoves, "replica move")}, ${count(cost.leaderChanges, "leader change")}, ${bytes(cost.crossRackBytes)} across racks; about ${duration(expectedTime)}.`,
    hypothetical && " It assumes brokers that do not exist, so it cannot be applied.",
  ];
}

function moveList({ moves, moveCount }) {
  const largest = moves.toSorted((a, b) => b.bytes - a.bytes).slice(0, listedMoves);
  const rows = largest.map((m) => [`${m.topic}/${m.partition}`, `${m.from} → ${m.to}`, el("td.figure", bytes(m.bytes)), m.reason]);
  return el("details", el("summary", `${largest.length} of ${count(moveCount, "move")}`), table(["Partition", "Replicas", "Copies", "For"], rows));
}

function show(plan) {
  shown = plan;
  $("#proposal").hidden = false;
  $("#apply").hidden = plan.moveCount === 0 || plan.hypothetical;
  fill($("#cost"), summary(plan)).focus();
  fill($("#proposal .view"), el("ul.goals", goalChips(plan.after.goals)),
    el("ul", obstacles(plan.after.goals), plan.notes.map((note) => el("li.quiet", note))),
    brokerView(plan.after, { before: plan.before }), plan.moveCount > 0 && moveList(plan));
}

export const review = async (id) => show((await call("GetPlan", { id })).plan);

export function startPlanning(applied) {
  const form = $("#plan form");
  form.onsubmit = acting($("#make"), $("#plan-refusal"), async () => show((await call("CreatePlan", request(form.elements))).plan));
  $("#apply").onclick = acting($("#apply"), $("#plan-refusal"), async () => {
    await change("ApplyPlan", { id: shown.id });
    $("#proposal").hidden = true;
    await applied();
  });
}
