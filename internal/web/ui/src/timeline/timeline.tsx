import { useMemo, useState } from "preact/hooks";
import { get } from "../api";
import { count, printable } from "../format";
import { Icon } from "../icons";
import { useJournal } from "../journal";
import { complain } from "../overlays";
import { workspace } from "../page";
import { Header } from "../pages/header";
import { Result } from "../pages/journal";
import { usePoll, useRefresh } from "../poll";
import type { Checkpoint, InboxRequest } from "../types";
import { useWorkspaces } from "../usage";
import { Quiet, Section, Stamp } from "../widgets";
import { AgentsWork, StepsWork } from "./review";
import { caption, hasKey, type Step, stepsOf } from "./steps";

const pageSize = 50;

function Row({ step, picked, pick }: { step: Step; picked: boolean; pick(event: MouseEvent): void }) {
  const { entry, after, files } = step;
  const by = entry ?? (after?.cause.startsWith("before") ? undefined : after);
  return (
    <li>
      <button type="button" aria-pressed={picked} onClick={pick}>
        <span class="row">
          <Icon name={entry ? "terminal" : "flag"} />
          {entry ? <code class="clipped">{printable(entry.command)}</code> : <strong class="clipped">{printable(caption(step))}</strong>}
          {entry && <Result of={entry} />}
        </span>
        <span class="row muted">
          <Stamp at={entry?.time ?? step.time} />
          <span class="clipped">{by && (by.program ?? by.user)}</span>
          {files > 0 && <span class="files">{count(files, "file")}</span>}
        </span>
      </button>
    </li>
  );
}

export function Timeline({ requests }: { requests: InboxRequest[] }) {
  const journal = useJournal();
  const checkpoints = usePoll(() => get<Checkpoint[]>(`/workspaces/${workspace}/checkpoints`), 60_000);
  useRefresh(checkpoints, journal.cursor);
  const all = useMemo(() => stepsOf(checkpoints.data ?? [], journal.entries ?? []), [checkpoints.data, journal.entries]);
  const [rows, setRows] = useState(pageSize);
  // The keys of the first and the second end. The report links to an agent's work, which is shown until a step is picked.
  const [ends, setEnds] = useState<string[]>([]);
  const [ranging, setRanging] = useState(false);
  const { user, since } = Object.fromEntries(new URLSearchParams(location.search));

  const places = ends.map((key) => all.findIndex((step) => hasKey(step, key))).filter((place) => place >= 0);
  const picked = places.length ? all.slice(Math.min(...places), Math.max(...places) + 1) : [];
  const pick = (step: Step) => (event: MouseEvent) => {
    const extend = event.shiftKey || (ranging && ends.length === 1);
    setEnds(extend ? [...ends.slice(0, 1), step.key] : [step.key]);
  };
  async function older() {
    await journal.older?.().catch(complain);
    setRows(rows + pageSize);
  }
  const range = (
    <button
      type="button"
      class="tool"
      aria-pressed={ranging}
      title="Then pick its two ends. Shift does the same."
      onClick={() => setRanging(!ranging)}
    >
      Pick a range
    </button>
  );
  return (
    <main class="page">
      <Header workspaces={useWorkspaces().data} requests={requests} />
      <div class="review">
        <Section title="Timeline" control={range}>
          <Quiet error={checkpoints.error ?? journal.error}>
            {checkpoints.data && !all.length && "Commands and checkpoints appear here."}
          </Quiet>
          <div class="steps">
            <ul>
              {all.slice(0, rows).map((step) => (
                <Row key={step.key} step={step} picked={picked.includes(step)} pick={pick(step)} />
              ))}
            </ul>
            {(journal.older || all.length > rows) && (
              <button type="button" class="more" onClick={older}>
                Older
              </button>
            )}
          </div>
        </Section>
        {picked.length > 0 ? (
          <StepsWork steps={picked} changed={checkpoints.refresh} />
        ) : user && since ? (
          <AgentsWork user={user} since={since} changed={checkpoints.refresh} />
        ) : (
          <p class="empty muted">Pick a command, a checkpoint or a range, to see what it changed and to take that back.</p>
        )}
      </div>
    </main>
  );
}
