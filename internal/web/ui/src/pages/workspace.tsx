import { useState } from "preact/hooks";
import { get } from "../api";
import { Dock } from "../dock/dock";
import { useTabs } from "../dock/tabs";
import { count, title } from "../format";
import { Icon } from "../icons";
import { usePoll } from "../poll";
import { confirmClose, SessionTable, viewable } from "../sessions";
import type { InboxRequest, Session } from "../types";
import { Charts, useWorkspaces } from "../usage";
import { Expiry, Failure, Pill } from "../widgets";
import { Journal } from "./journal";

export function WorkspacePage({ name, requests }: { name: string; requests: InboxRequest[] }) {
  const workspaces = useWorkspaces().data;
  const workspace = workspaces?.find((w) => w.name === name);
  const { data, error, refresh } = usePoll(() => get<Session[]>("/sessions", { workspace: name, all: true }), 1500);
  const tabs = useTabs(name, data, refresh);
  const [withEnded, setWithEnded] = useState(false);
  const [running = [], ended = []] = ["running", "ended"].map((state) => data?.filter((s) => s.state === state).reverse());
  const listed = withEnded ? [...running, ...ended] : running;

  const actions = (s: Session) =>
    viewable(s) ? (
      <button type="button" class="button small" aria-label={`Show ${title(s)}`} onClick={() => tabs.show(s)}>
        Show
      </button>
    ) : (
      s.state === "running" && (
        <button type="button" class="button small risky" aria-label={`Close ${title(s)}`} onClick={() => confirmClose(s).then(refresh)}>
          Close
        </button>
      )
    );
  return (
    <main class="split">
      <div class="above">
        <div class="heading">
          <div>
            <div class="row">
              <h1 class="clipped">{name}</h1>
              {workspace && <Pill of={workspace.state === "running" ? ["Running", "good"] : ["Stopped", "plain"]} />}
            </div>
            <p>
              {workspace ? `${workspace.image} image` : workspaces ? "Its first session makes this workspace." : "Loading…"}
              {workspace?.expires && " · stops "}
              {workspace?.expires && <Expiry at={workspace.expires} />}
            </p>
          </div>
          {requests.length > 0 && (
            <a class="button waiting" href="/dashboard/inbox">
              <Icon name="inbox" />
              {count(requests.length, "request")} for you
            </a>
          )}
          {workspace?.state === "running" && <Charts of={workspace} />}
        </div>
        <Failure error={error} />
        <div class="columns">
          <section class="card" aria-labelledby="sessions">
            <div class="row">
              <h2 id="sessions">Sessions</h2>
              {ended.length > 0 && (
                <button type="button" class="tool" onClick={() => setWithEnded(!withEnded)}>
                  {withEnded ? "Hide" : "List"} {ended.length} ended
                </button>
              )}
            </div>
            {listed.length ? <SessionTable sessions={listed} actions={actions} /> : data && <p class="quiet">Nothing is running.</p>}
          </section>
          <Journal workspace={name} />
        </div>
      </div>
      <Dock tabs={tabs} />
    </main>
  );
}
