import { entryKey } from "../journal";
import type { Checkpoint, Entry } from "../types";

/** A row of the timeline: a command, a checkpoint, or a command with the checkpoints that it led to. */
export interface Step {
  key: string;
  time: string;
  entry?: Entry;
  /** The files before it and after it. The oldest checkpoint has nothing before it. */
  before?: Checkpoint;
  after?: Checkpoint;
  files: number;
}

/** checkpoints come oldest first, and entries and the result newest first. */
export function stepsOf(checkpoints: Checkpoint[], entries: Entry[]): Step[] {
  const steps: Step[] = [];
  for (const [i, after] of checkpoints.entries()) {
    const began = (e: Entry) => e.session === after.session && e.program === after.program && Date.parse(e.time) <= Date.parse(after.time);
    const entry = after.cause === "command" ? entries.find(began) : undefined;
    const last = steps.at(-1);
    if (entry && last?.entry === entry) Object.assign(last, { after, time: after.time, files: last.files + after.files });
    else steps.push({ key: after.id, time: after.time, entry, before: checkpoints[i - 1], after, files: i ? after.files : 0 });
  }
  const placed = new Set(steps.map((step) => step.entry));
  const rest = entries.filter((e) => !placed.has(e)).map((entry) => ({ key: entryKey(entry), time: entry.time, entry, files: 0 }));
  return [...steps.reverse(), ...rest].sort((a, b) => Date.parse(b.time) - Date.parse(a.time));
}

/** A command's step gets another key when its checkpoint arrives, and must stay picked. */
export const hasKey = (step: Step, key: string) => step.key === key || (!!step.entry && entryKey(step.entry) === key);

const causes: Record<string, string> = { manual: "Checkpoint", command: "A command", undo: "Undo", restore: "Restore" };

/** Words a step that has no command. */
export function caption({ after, before, files }: Step): string {
  const others = before ? (files ? "Changes by people" : "Saved before a change") : "The earliest state";
  return after?.name || (causes[after?.cause ?? ""] ?? others);
}
