import { get } from "../api";
import { bytes, count, person, title, workspacePage } from "../format";
import { Icon } from "../icons";
import { usePoll } from "../poll";
import type { InboxRequest, Session } from "../types";
import { Charts, type Measured, useWorkspaces } from "../usage";
import { Age, Empty, Expiry, Failure, Heading, Pill, User } from "../widgets";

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
            <span class="muted">{person(s.user)}</span>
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
        <h2 class="clipped">
          <a href={workspacePage(w.name)}>{w.name}</a>
        </h2>
        {waiting > 0 && <Pill of={[`${waiting} waiting`, "warn"]} />}
        <Pill of={running ? ["Running", "good"] : ["Stopped", "plain"]} />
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
  return (
    <main class="page">
      <Heading
        title="Workspaces"
        lead={data ? `${running.length} of ${data.length} running, with ${count(sessions.length, "session")}` : "Loading…"}
      >
        <form class="inline" onSubmit={openWorkspace}>
          <input
            name="name"
            aria-label="Workspace name"
            placeholder="New or existing name"
            required
            pattern="[A-Za-z0-9][A-Za-z0-9_\-]{0,62}"
            title="Letters, digits, - and _"
            autocomplete="off"
            autocapitalize="off"
          />
          <button type="submit" class="button">
            Open
          </button>
        </form>
      </Heading>
      <Failure error={error} />
      {data?.length === 0 && (
        <Empty icon="grid" title="No workspaces yet">
          A workspace is made at its first session. Open one by name above, or connect with <code>ssh NAME@HOST</code>.
        </Empty>
      )}
      <ul class="cards">
        {sorted.map((w) => (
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
