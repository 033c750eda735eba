import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { post } from "../api";
import { Dialog, type Fields } from "../dialog";
import { count, printable, stamp, workspacePage } from "../format";
import { say } from "../overlays";
import { workspace } from "../page";
import { usePoll } from "../poll";
import type { Checkpoint, Rewound, Workspace } from "../types";
import { Choice, Failure, Field, nameField } from "../widgets";
import { Changed, fullPath } from "./changes";

const mostListed = 100;

type Side = "before" | "after";

/** The files on both sides of some changes, and which of the two a person most likely means. */
export interface States {
  before?: Checkpoint;
  after: Checkpoint;
  usual: Side;
}

function useSide({ before, after }: States, usual: Side) {
  const [side, setSide] = useState(usual);
  const chosen = (side === "before" && before) || after;
  const choice = (
    <>
      {before && (
        <Choice<Side>
          label="Which state"
          value={side}
          choose={setSide}
          choices={[
            ["before", "Before these changes"],
            ["after", "After them"],
          ]}
        />
      )}
      <p>
        The files as they were at {stamp(chosen.time)}, in the checkpoint <code>{printable(chosen.name || chosen.id)}</code>.
      </p>
    </>
  );
  return [chosen.id, choice] as const;
}

const Paths = ({ paths, class: tone, children }: { paths?: string[]; class: string; children: string }) =>
  paths?.length ? (
    <div class={tone}>
      {children} <code>{printable(paths.slice(0, 20).join(", "))}</code>
      {paths.length > 20 && " and more"}
    </div>
  ) : null;

const Plan = ({ plan }: { plan: Rewound }) => (
  <>
    <Paths paths={plan.conflicts} class="failure">
      These have changed again since, and going on overwrites that later work:
    </Paths>
    <Paths paths={plan.unsure} class="failure">
      Someone else was at work at the same time, so these changes may be theirs:
    </Paths>
    <p role="status">
      {plan.files
        ? `This changes ${count(plan.files, "file")}. A checkpoint is taken first, so it can be taken back.`
        : "No file would change."}
    </p>
    <ul class="plan">
      {plan.changes.slice(0, mostListed).map((file) => (
        <li key={file.path} class="row">
          <Changed file={file} />
        </li>
      ))}
      {plan.files > mostListed && <li class="muted">and {count(plan.files - mostListed, "more file")}</li>}
    </ul>
    <Paths paths={plan.left} class="muted">
      No checkpoint covers these, so they stay as they are:
    </Paths>
  </>
);

interface Common {
  /** Narrows it to one file. */
  path?: string;
  done(): void;
  close(): void;
}

const effect = ({ files, changes, conflicts, unsure }: Rewound) => JSON.stringify([files, changes, conflicts, unsure]);

/** Shows what an undo or a restore would change, and then does no more than was shown. */
export function Rewind({
  verb,
  request,
  path,
  done,
  close,
  children,
}: Common & { verb: "undo" | "restore"; request: object; children?: ComponentChildren }) {
  const send = (more: object) =>
    post<Rewound>(`/workspaces/${workspace}/${verb}`, { ...request, paths: path && [fullPath(path)], ...more });
  const { data: plan, error, refresh } = usePoll(() => send({ dry_run: true }), 0, JSON.stringify(request));
  async function submit() {
    if (plan && effect(await send({ dry_run: true })) !== effect(plan)) {
      refresh();
      throw new Error("the files have changed meanwhile, so nothing was done; look at the list again");
    }
    const result = await send(plan?.refused ? { force: true } : {}).finally(done);
    say(`Changed ${count(result.files, "file")}`);
  }
  const word = verb === "undo" ? "Undo" : "Restore";
  const action = plan?.refused ? `Overwrite and ${verb}` : `${word} ${count(plan?.files ?? 0, "file")}`;
  return (
    <Dialog
      title={`${word} ${path ? printable(path) : verb === "undo" ? "these changes" : "all files"}?`}
      action={plan?.files ? action : undefined}
      danger={plan?.refused}
      wide
      submit={submit}
      close={close}
    >
      {children ?? <p>What agents’ commands did here is taken back. Other changes stay.</p>}
      <Failure error={error} />
      {plan ? <Plan plan={plan} /> : !error && <p role="status">Working out what would change…</p>}
    </Dialog>
  );
}

export function Restore({ states, ...common }: Common & { states: States }) {
  const [checkpoint, choice] = useSide(states, common.path && states.before ? "before" : states.usual);
  return (
    <Rewind verb="restore" request={{ checkpoint }} {...common}>
      {choice}
      <p>Whatever anyone has changed there since is replaced.</p>
    </Rewind>
  );
}

export function Fork({ states, close }: { states: States; close(): void }) {
  const [at, choice] = useSide(states, "after");
  async function fork(field: Fields) {
    const made = await post<Workspace>(`/workspaces/${workspace}/fork`, { name: field("name"), at });
    location.assign(workspacePage(made.name));
  }
  return (
    <Dialog title={`Fork ${workspace}`} action="Fork" submit={fork} close={close}>
      {choice}
      <p>They go into a new workspace, without mounts and excluded paths. Nothing changes in {workspace}.</p>
      <Field label="Name" name="name" {...nameField} />
    </Dialog>
  );
}
