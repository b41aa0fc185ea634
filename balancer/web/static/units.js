// Figures as people write them.

export function bytes(n) {
  const power = Math.min(5, Math.max(0, Math.floor(Math.log10(n || 1) / 3)));
  const scaled = n / 1000 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB", "PB"][power]}`;
}

export const rate = (n) => `${bytes(n)}/s`;
export const whole = (n) => Math.round(n).toLocaleString("en");
export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clock = (time) => new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

// duration takes seconds, as a number or as the API writes them: "90.5s".
export function duration(length) {
  const s = Math.round(parseFloat(length));
  if (s < 60) return `${s}s`;
  return s < 3600 ? `${Math.floor(s / 60)}m${s % 60}s` : `${Math.floor(s / 3600)}h${Math.floor((s % 3600) / 60)}m`;
}

export const dimensions = [
  { goal: "disk", field: "diskBytes", title: "Disk", write: bytes },
  { goal: "cpu", field: "cpu", title: "Busy handlers", write: (n) => n.toFixed(2) },
  { goal: "network-in", field: "bytesInPerSec", title: "Network in", write: rate },
  { goal: "network-out", field: "bytesOutPerSec", title: "Network out", write: rate },
  { goal: "replicas", field: "replicas", title: "Replicas", write: whole },
  { goal: "leaders", field: "leaders", title: "Leaders", write: whole },
];
