// The page's loop: it asks for the status, and shows what is happening.

import { acting, call, change } from "./api.js";
import { brokerView, few, goalChips, obstacles } from "./brokers.js";
import { $, el, fill, table, visible } from "./dom.js";
import { charts, topics } from "./load.js";
import { review, startPlanning } from "./plan.js";
import { bytes, clock, dimensions, duration, rate } from "./units.js";

const [runningPause, idlePause, slowPartsPause] = [1000, 3000, 10000];
let status, slowParts = { due: 0 };

const running = () => status?.run?.run.result === "";
const proposal = () => [status.verdict, ...status.waiting].find((verdict) => verdict.planId)?.planId;

function explain({ detail, until }) {
  const seconds = (Date.parse(until) - Date.now()) / 1000;
  return seconds >= 1 ? `${detail} (for ${duration(seconds)} more)` : detail;
}

// say leaves the line alone while it is the same, or a screen reader would repeat it.
function say(outcome, tone, detail) {
  $("#outcome").className = tone;
  if ($("#outcome").textContent !== outcome) fill($("#outcome"), outcome);
  if ($("#detail").textContent !== visible(detail)) fill($("#detail"), detail);
  document.title = `${outcome} · Evenkeel`;
}

function showNow() {
  const { verdict, waiting, alerts, strays, foreign, assessment } = status;
  say(verdict.outcome, alerts.length ? "past" : { balanced: "within", running: "below" }[verdict.outcome] ?? "above", explain(verdict));
  fill($("#cluster"), status.clusterId && `cluster ${status.clusterId} · ${status.brokers.length} brokers · `,
    `throttle ${status.pinnedThrottle ? rate(status.pinnedThrottle) : "auto"}`, status.dryRun && " · dry run");
  const progress = running() && status.run.run.progress;
  fill($("#notices"), alerts.map((alert) => el("li.bad", alert)), progress && progress.problems.slice(0, 5).map((problem) => el("li.warn", problem)),
    waiting.filter((v) => v.detail !== verdict.detail).map((v) => el("li.quiet", `${v.outcome}: ${explain(v)}`)), obstacles(assessment.goals),
    foreign.slice(0, 5).map((move) => el("li.warn", `someone else has been moving ${move.topic}/${move.partition} since ${clock(move.firstSeen)}`)),
    strays.slice(0, 5).map((stray) => el("li.warn", `no move needs ${stray.setting}; to clear it: `, el("code", stray.clear))));

  $("#run").hidden = $("#cancel").hidden = !progress;
  $("#review").hidden = !proposal();
  $("#resume").hidden = !status.paused && verdict.outcome !== "cancelled";
  $("#pause").hidden = status.paused;
  if (progress) {
    $("#run progress").value = progress.bytes ? progress.copiedBytes / progress.bytes : progress.done / progress.moves;
    fill($("#run p"), `${bytes(progress.copiedBytes)} of ${bytes(progress.bytes)} copied · ${progress.done} of ${progress.moves} moves made, `,
      `${progress.inFlight} in flight · ${duration(progress.timeLeft)} left`);
  }
}

function showBrokers() {
  const { dimension, filter } = $("#brokers form").elements;
  $("#brokers form").hidden = status.brokers.length <= few;
  fill($("#brokers .goals"), goalChips(status.assessment.goals, status.ignoredGoals));
  const states = new Map(status.brokers.map((broker) => [broker.id, broker]));
  fill($("#brokers .view"), brokerView(status.assessment, { states, goal: dimension.value, filter: filter.value.trim() }));
}

function historyTable(events) {
  return table(["When", "Who", "What"], events.map(({ at, by, summary, run }) => [
    el("td.figure.quiet", clock(at)), el("td.quiet", by || "evenkeel"),
    el("td", summary, run && el("strong", ` ${[run.result || "running", run.detail].filter(Boolean).join(": ")}`)),
  ]));
}

async function refresh() {
  try {
    ({ status } = await call("GetStatus"));
    showNow();
    showBrokers();
    const stage = `${status.verdict.outcome} ${status.run?.id}`;
    if (Date.now() > slowParts.due || stage !== slowParts.stage) {
      const [load, history] = await Promise.all([call("GetLoad"), call("ListHistory")]);
      fill($("#charts"), charts(load.samples));
      fill($("#topics"), topics(load.topics));
      fill($("#history"), historyTable(history.events));
      slowParts = { stage, due: Date.now() + slowPartsPause };
    }
  } catch (error) {
    say("no answer", "past", `what is shown may be out of date: ${error.message}`);
  }
}

fill($("#brokers select"), new Option("the furthest off", ""), dimensions.map((d) => new Option(d.title, d.goal)));
$("#plan select").append(...["racks", ...dimensions.map((d) => d.goal)].map((goal) => new Option(goal)));
$("#brokers form").oninput = showBrokers;
$("#brokers form").onsubmit = (event) => event.preventDefault();
$("#review").onclick = acting($("#review"), $("#refusal"), () => review(proposal()));
for (const method of ["Pause", "Resume", "Cancel"]) {
  const button = $(`#${method.toLowerCase()}`);
  button.onclick = acting(button, $("#refusal"), () => change(method).then(refresh));
}
startPlanning(() => refresh().then(() => $("#now").focus()));

for (;;) {
  if (!document.hidden || !status) await refresh();
  await new Promise((resume) => setTimeout(resume, running() ? runningPause : idlePause));
}
