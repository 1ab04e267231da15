// Text forms of numbers, times and names.

import type { UsageTotals } from "./node/types";

export const minuteMs = 60_000;
export const hourMs = 60 * minuteMs;
export const dayMs = 24 * hourMs;

/** Defers the construction of a formatter, which loads locale data, until its first use. */
function createLazyFormatter(create: () => { format(value: number): string }): (value: number) => string {
  let formatter: ReturnType<typeof create> | undefined;
  return (value) => {
    formatter ??= create();
    return formatter.format(value);
  };
}

export const formatCompact = createLazyFormatter(
  () => new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }),
);
const formatWholeCents = createLazyFormatter(() => new Intl.NumberFormat("en", { style: "currency", currency: "USD" }));
const formatFractionalCents = createLazyFormatter(
  () => new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4 }),
);
export const formatClockTime = createLazyFormatter(
  () => new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
);
export const formatDay = createLazyFormatter(
  () => new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }),
);

export function formatDollars(amount: number): string {
  return amount < 0.02 ? formatFractionalCents(amount) : formatWholeCents(amount);
}

export function formatTime(time: string | number): string {
  const date = new Date(time);
  const clockTime = formatClockTime(date.getTime());
  return date.toDateString() === new Date().toDateString() ? clockTime : `${formatDay(date.getTime())}, ${clockTime}`;
}

export function formatDuration(durationMs: number): string {
  if (durationMs < minuteMs) return `${Math.floor(Math.max(0, durationMs) / 1000)}s`;
  if (durationMs < hourMs) return `${Math.floor(durationMs / minuteMs)}m`;
  return durationMs < 2 * dayMs ? `${Math.floor(durationMs / hourMs)}h` : `${Math.floor(durationMs / dayMs)}d`;
}

export function formatBytes(sizeBytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const exponent = Math.min(Math.floor(Math.log10(Math.max(sizeBytes, 1)) / 3), units.length - 1);
  return `${Number((sizeBytes / 1000 ** exponent).toFixed(1))} ${units[exponent]}`;
}

/** Marks a cost of which only a part is known as a lower bound. */
export function formatCost(totals: UsageTotals): string {
  if (totals.cost_usd !== null) return formatDollars(totals.cost_usd);
  return totals.known_cost_usd > 0 ? `≥ ${formatDollars(totals.known_cost_usd)}` : "unknown";
}

export function sumTokens(totals: UsageTotals): number {
  return totals.input_tokens + totals.cached_tokens + totals.output_tokens;
}

export function shortenID(id: string): string {
  return id.slice(0, 10);
}

export function shortenRepo(repo: string | undefined): string {
  return repo?.split("/").at(-1) ?? "";
}

export function formatSentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
}

/** Replaces each character that could hide or reorder text by its code point, as in <U+202E>. */
export function escapeInvisible(text: string): string {
  return text.replace(
    /(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu,
    (character) => `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`,
  );
}
