import { useState } from "preact/hooks";
import { get } from "../api";
import { Dock } from "../dock/dock";
import { useTabs } from "../dock/tabs";
import { title } from "../format";
import { workspace } from "../page";
import { usePoll } from "../poll";
import { confirmEnd, SessionTable, viewable } from "../sessions";
import type { InboxRequest, Session } from "../types";
import { useWorkspaces } from "../usage";
import { Failure, Quiet, RowButton, Section } from "../widgets";
import { Header } from "./header";
import { Journal } from "./journal";

export function WorkspacePage({ requests }: { requests: InboxRequest[] }) {
  const workspaces = useWorkspaces().data;
  const { data, error, refresh } = usePoll(() => get<Session[]>("/sessions", { workspace, all: true }), 1500);
  const tabs = useTabs(data, refresh);
  const [withEnded, setWithEnded] = useState(false);
  const [running = [], ended = []] = ["running", "ended"].map((state) => data?.filter((s) => s.state === state).reverse());
  const listed = withEnded ? [...running, ...ended] : running;

  const actions = (s: Session) =>
    viewable(s) ? (
      <RowButton verb="Show" subject={title(s)} act={() => tabs.show(s)} />
    ) : (
      s.state === "running" && <RowButton verb="Close" subject={title(s)} risky act={() => confirmEnd(s).then(refresh)} />
    );
  const toggle = ended.length > 0 && (
    <button type="button" class="tool" onClick={() => setWithEnded(!withEnded)}>
      {withEnded ? "Hide" : "List"} {ended.length} ended
    </button>
  );
  return (
    <main class="split">
      <div class="above">
        <Header workspaces={workspaces} requests={requests} />
        <Failure error={error} />
        <div class="columns">
          <Section title="Sessions" control={toggle}>
            {listed.length ? <SessionTable sessions={listed} actions={actions} /> : <Quiet>{data && "Nothing is running."}</Quiet>}
          </Section>
          <Journal />
        </div>
      </div>
      <Dock tabs={tabs} />
    </main>
  );
}
