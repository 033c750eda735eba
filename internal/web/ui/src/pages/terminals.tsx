import { useState } from "preact/hooks";
import { get } from "../api";
import { title, workspacePage } from "../format";
import { user } from "../page";
import { usePoll } from "../poll";
import { confirmEnd, SessionTable } from "../sessions";
import type { Session } from "../types";
import { Choice, Empty, Failure, Heading, RowButton } from "../widgets";

export function Terminals() {
  const { data, error, refresh } = usePoll(() => get<Session[]>("/sessions"), 2000);
  const [mine, setMine] = useState(false);
  const terminals = data?.filter((s) => s.kind === "terminal" && (!mine || s.user === user)).reverse();
  const actions = (s: Session) => (
    <>
      <a class="button small" href={workspacePage(s.workspace, s.id)} aria-label={`Attach to ${title(s)}`}>
        Attach
      </a>
      <RowButton verb="Close" subject={title(s)} risky act={() => confirmEnd(s).then(refresh)} />
    </>
  );
  return (
    <main class="page">
      <Heading title="Terminals" lead="They keep running when you close the browser.">
        <Choice
          label="Whose terminals"
          value={mine}
          choose={setMine}
          choices={[
            [false, "All that I can join"],
            [true, "Opened by me"],
          ]}
        />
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
