import { useState } from "preact/hooks";
import { get } from "../api";
import { bytes, count, title, workspacePage } from "../format";
import { Icon } from "../icons";
import { usePoll } from "../poll";
import type { InboxRequest, Session } from "../types";
import { Charts, type Measured, useWorkspaces } from "../usage";
import { Age, Empty, Expiry, Failure, nameField, Pill, User } from "../widgets";
import { NewWorkspace } from "./create";
import { State } from "./header";
import { Report } from "./report";

const mostListed = 4;

const Activity = ({ sessions }: { sessions: Session[] }) => (
  <ul class="activity">
    {sessions
      .slice(-mostListed)
      .reverse()
      .map((s) => (
        <li key={s.id}>
          <a class="named" href={workspacePage(s.workspace, s.id)}>
            <Icon name={s.kind} />
            <span class="clipped">{title(s)}</span>
            <span class="muted clipped">{s.user}</span>
            <span class="muted when">
              <Age of={s.started} />
            </span>
          </a>
        </li>
      ))}
    {sessions.length > mostListed && <li class="muted">and {sessions.length - mostListed} more</li>}
  </ul>
);

function Card({ workspace: w, sessions, waiting }: { workspace: Measured; sessions: Session[]; waiting: number }) {
  const running = w.state === "running";
  const users = [...new Set(sessions.map((s) => s.user))];
  return (
    <li class={`card workspace ${w.state}`}>
      <div class="row">
        <h3 class="clipped">
          <a href={workspacePage(w.name)} title={w.name}>
            {w.name}
          </a>
        </h3>
        {waiting > 0 && <Pill of={[`${waiting} waiting`, "warn"]} />}
        {w.setup_problem && <Pill of={["Setup failed", "bad"]} />}
        <State of={w} />
      </div>
      <p class="muted clipped">{[`${w.image} image`, ...(w.disk ? [`${bytes(w.disk)} on disk`] : [])].join(" · ")}</p>
      {running && !w.problem ? (
        <Charts of={w} />
      ) : (
        <p class="asleep">{w.problem ?? "Its files are kept. A new session starts it again."}</p>
      )}
      {sessions.length > 0 && <Activity sessions={sessions} />}
      <div class="row foot">
        <div class="people">
          {users.length ? users.map((name) => <User key={name} name={name} />) : <span class="muted">Nobody here</span>}
        </div>
        {w.deletes && (
          <span class="muted">
            Deleted <Expiry at={w.deletes} />
          </span>
        )}
        {running && (
          <span class="muted">
            {w.expires ? "Stops " : "No expiry"}
            {w.expires && <Expiry at={w.expires} />}
          </span>
        )}
      </div>
    </li>
  );
}

function openWorkspace(event: SubmitEvent) {
  event.preventDefault();
  location.assign(workspacePage(String(new FormData(event.currentTarget as HTMLFormElement).get("name")).toLowerCase()));
}

export function Workspaces({ requests }: { requests: InboxRequest[] }) {
  const { data, error } = useWorkspaces();
  const sessions = usePoll(() => get<Session[]>("/sessions"), 2000).data ?? [];
  const running = data?.filter((w) => w.state === "running") ?? [];
  const sorted = [...running, ...(data?.filter((w) => w.state !== "running") ?? [])];
  const [filter, setFilter] = useState("");
  const [creating, setCreating] = useState(false);
  const matches = (w: Measured) =>
    [w.name, w.state, w.template, w.maker, ...sessions.filter((s) => s.workspace === w.name).map((s) => s.user)].some((text) =>
      text?.includes(filter.trim().toLowerCase()),
    );
  const shown = sorted.filter(matches);
  return (
    <main class="page">
      <Report requests={requests} />
      <div class="heading">
        <div>
          <h2>Workspaces</h2>
          <p>{data ? `${running.length} of ${data.length} running, with ${count(sessions.length, "session")}` : "Loading…"}</p>
        </div>
        <input
          type="search"
          class="filter"
          aria-label="Filter workspaces"
          placeholder="Filter by name or user"
          autocapitalize="off"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <form class="inline" onSubmit={openWorkspace}>
          <input
            name="name"
            aria-label="Workspace name"
            placeholder="Open by name"
            autocomplete="off"
            autocapitalize="off"
            {...nameField}
          />
          <button type="submit" class="button">
            Open
          </button>
        </form>
        <button type="button" class="button primary" onClick={() => setCreating(true)}>
          <Icon name="plus" />
          New workspace
        </button>
      </div>
      {creating && <NewWorkspace close={() => setCreating(false)} />}
      {sorted.length > 0 && shown.length === 0 && <p class="muted">No workspace matches.</p>}
      <Failure error={error} />
      {data?.length === 0 && (
        <Empty icon="grid" title="No workspaces yet">
          A workspace is made at its first session. Open one by name above, or connect with <code>ssh NAME@HOST</code>.
        </Empty>
      )}
      <ul class="cards">
        {shown.map((w) => (
          <Card
            key={w.name}
            workspace={w}
            sessions={sessions.filter((s) => s.workspace === w.name)}
            waiting={requests.filter((r) => r.workspace === w.name).length}
          />
        ))}
      </ul>
    </main>
  );
}
