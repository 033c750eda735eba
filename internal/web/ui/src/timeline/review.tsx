import { useState } from "preact/hooks";
import { count, printable, stamp } from "../format";
import { Transcript } from "../pages/journal";
import type { Checkpoint } from "../types";
import { Quiet, Section } from "../widgets";
import { Changes } from "./changes";
import { Fork, Restore, Rewind, type States } from "./rewind";
import { caption, type Step } from "./steps";

interface Props {
  title: string;
  /** Names the changes, to a diff and to an undo alike. Without it there are none. */
  work?: Record<string, string>;
  undoable: boolean;
  /** What can be restored or forked. */
  states?: States;
  changed(): void;
}

type Intent = { verb: "undo" | "restore" | "fork"; path?: string };

function Review({ title, work, undoable, states, changed }: Props) {
  const [intent, setIntent] = useState<Intent>();
  const common = { close: () => setIntent(undefined), done: changed, path: intent?.path };
  const offer = (verb: Intent["verb"], label: string) => (
    <button type="button" class="button small" onClick={() => setIntent({ verb })}>
      {label}
    </button>
  );
  const control = (
    <div class="actions">
      {work && undoable && offer("undo", "Undo")}
      {states && offer("restore", "Restore")}
      {states && offer("fork", "Fork")}
    </div>
  );
  const perFile = states ? "restore" : "undo";
  return (
    <Section title={title} control={control}>
      {work ? (
        <Changes of={work} verb={states ? "Restore" : "Undo"} act={(path) => setIntent({ verb: perFile, path })} />
      ) : (
        <Quiet>
          {states
            ? "There is no earlier checkpoint to compare with."
            : "No checkpoint has a change by this. They are taken around what agents do."}
        </Quiet>
      )}
      {intent?.verb === "undo" && work && <Rewind verb="undo" request={work} {...common} />}
      {intent?.verb === "restore" && states && <Restore states={states} {...common} />}
      {intent?.verb === "fork" && states && <Fork states={states} close={common.close} />}
    </Section>
  );
}

/** What some steps of the timeline changed. They come newest first. */
export function StepsWork({ steps, changed }: { steps: Step[]; changed(): void }) {
  const saved = steps.filter((step) => step.after);
  const [only] = steps.length === 1 ? steps : [];
  const after: Checkpoint | undefined = saved[0]?.after;
  const before = saved.at(-1)?.before ?? (saved.length > 1 ? saved.at(-1)?.after : undefined);
  const undoable = saved.some((step) => step.after?.cause === "command");
  const title = only
    ? only.entry
      ? "What this command changed"
      : printable(caption(only))
    : `What ${count(steps.length, "step")} changed`;
  return (
    <div class="stack" key={`${before?.id} ${after?.id}`}>
      {only?.entry && (
        <div class="card">
          <Transcript of={only.entry} />
        </div>
      )}
      <Review
        title={title}
        work={before && after && { from: before.id, to: after.id }}
        undoable={undoable}
        states={after && { before, after, usual: undoable && before ? "before" : "after" }}
        changed={changed}
      />
    </div>
  );
}

export function AgentsWork({ user, since, changed }: { user: string; since: string; changed(): void }) {
  const from = Number.isNaN(Date.parse(since)) ? `${since} ago` : stamp(since);
  return <Review title={printable(`What ${user} changed since ${from}`)} work={{ user, since }} undoable changed={changed} />;
}
