import type { Ending, Session } from "./types";

/** Spells out what could hide or reorder text: controls, marks of direction and invisible characters. */
export const printable = (text: string) => text.replace(/(?![\n\t ])[\p{C}\p{Z}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

/** Turns one of berth's messages into a sentence. */
export const sentence = (message: string) => `${printable(message)}.`;

export const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86400)];
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

export const took = (milliseconds: number) => (milliseconds < 1000 ? `${milliseconds}ms` : span(milliseconds));

export function bytes(n: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  const value = n / 1024 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const clock = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });

export const stamp = (at: string) => clock.format(new Date(at));

/** Splits what was typed as a list, with commas or spaces. */
export const words = (text: string) => text.split(/[\s,]+/).filter(Boolean);

export const title = (s: Pick<Session, "name" | "kind" | "id">) =>
  s.name || `${s.kind === "terminal" ? "shell" : s.kind} #${s.id.slice(0, 4)}`;

export const workspacePage = (name: string, session?: string) => `/dashboard/workspaces/${name}/terminal${session ? `#${session}` : ""}`;

export const timelinePage = (name: string) => `/dashboard/workspaces/${name}/timeline`;

export type Tone = "good" | "warn" | "bad" | "plain";

const endings: Record<string, [string, Tone]> = {
  closed: ["Stopped", "plain"],
  disconnected: ["Disconnected", "plain"],
  timeout: ["Timed out", "warn"],
  idle: ["Idle too long", "plain"],
  lifetime: ["Lifetime reached", "plain"],
  "workspace-stopped": ["Workspace stopped", "plain"],
  "out-of-memory": ["Out of memory", "bad"],
  "process-limit": ["Too many processes", "bad"],
  revoked: ["Access revoked", "bad"],
  lost: ["Lost", "bad"],
  "start-failed": ["Failed to start", "bad"],
  refused: ["Refused", "bad"],
  denied: ["Denied", "bad"],
  running: ["Running", "good"],
};

export function ending({ reason, exit, signal }: Ending): [string, Tone] {
  const known = endings[reason ?? ""];
  if (known) return known;
  if (signal) return [`Killed by SIG${signal}`, "bad"];
  if (exit !== undefined) return [`Exited ${exit}`, exit ? "bad" : "plain"];
  return reason ? [reason.charAt(0).toUpperCase() + reason.slice(1), "warn"] : ["Ended", "plain"];
}

export function standing(s: Session): [string, Tone] {
  if (s.state === "ended") return ending(s);
  return s.parked ? ["Parked", "warn"] : ["Running", "good"];
}
