const whole = new Intl.NumberFormat("en");
const time = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

export const number = (n) => whole.format(n);

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(Math.max(seconds, 0) * 1000)} ms`;
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  const [size, unit, part, partUnit] = s < 3600 ? [60, "min", 1, "s"] : s < 86400 ? [3600, "h", 60, "min"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((s % size) / part);
  return `${Math.floor(s / size)} ${unit}${rest ? ` ${rest} ${partUnit}` : ""}`;
}

export const milliseconds = (ms) => (ms > 0 ? ms.toFixed(ms < 1 ? 2 : ms < 100 ? 1 : 0) : "–");

// when gives the time of day, or the day if that is not today.
export function when(text) {
  const date = new Date(text);
  return (date.toDateString() === new Date().toDateString() ? time : day).format(date);
}
