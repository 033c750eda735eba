import { useState } from "preact/hooks";
import { get } from "../api";
import { title, workspacePage } from "../format";
import { usePoll } from "../poll";
import { confirmClose, SessionTable } from "../sessions";
import type { Session } from "../types";
import { Empty, Failure, Heading } from "../widgets";

export function Terminals({ user }: { user: string }) {
  const { data, error, refresh } = usePoll(() => get<Session[]>("/sessions"), 2000);
  const [mine, setMine] = useState(false);
  const terminals = data?.filter((s) => s.kind === "terminal" && (!mine || s.user === user)).reverse();
  const actions = (s: Session) => (
    <>
      <a class="button small" href={workspacePage(s.workspace, s.id)} aria-label={`Attach to ${title(s)}`}>
        Attach
      </a>
      <button type="button" class="button small risky" aria-label={`Close ${title(s)}`} onClick={() => confirmClose(s).then(refresh)}>
        Close
      </button>
    </>
  );
  return (
    <main class="page">
      <Heading title="Terminals" lead="They keep running when you close the browser.">
        <fieldset class="segments" aria-label="Whose terminals">
          <button type="button" aria-pressed={!mine} onClick={() => setMine(false)}>
            All that I can join
          </button>
          <button type="button" aria-pressed={mine} onClick={() => setMine(true)}>
            Opened by me
          </button>
        </fieldset>
      </Heading>
      <Failure error={error} />
      {terminals?.length === 0 && (
        <Empty icon="terminal" title="No terminal is running">
          Start one in a <a href="/dashboard">workspace</a>, or with <code>berth open</code>.
        </Empty>
      )}
      {!!terminals?.length && (
        <div class="card">
          <SessionTable sessions={terminals} wide actions={actions} />
        </div>
      )}
    </main>
  );
}
