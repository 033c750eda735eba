import { useState } from "preact/hooks";
import { get, post, put, remove } from "../api";
import { Dialog, type Fields } from "../dialog";
import { bytes, count, words } from "../format";
import { confirmed } from "../overlays";
import { workspace as name } from "../page";
import { usePoll } from "../poll";
import type { InboxRequest, Preview, Workspace } from "../types";
import { useWorkspaces } from "../usage";
import { Expiry, Field, nameField, Quiet, RowButton, Section, User } from "../widgets";
import { Header } from "./header";

const path = `/workspaces/${name}`;

function Shares({ of: w, refresh }: { of: Workspace; refresh(): void }) {
  const [adding, setAdding] = useState(false);
  const unshare = (user: string) =>
    confirmed({ title: `Stop sharing with ${user}?`, text: `What ${user} has open in ${name} ends.`, action: "Unshare" }, () =>
      remove(`${path}/shares/${user}`),
    ).then(refresh);
  return (
    <Section title="Shared with" control={<RowButton verb="Share" subject={name} act={() => setAdding(true)} />}>
      <Quiet>{!w.shared && "Nobody, besides those whose grants name it."}</Quiet>
      <ul class="items">
        {w.shared?.map((user) => (
          <li key={user}>
            <User name={user} />
            <RowButton verb="Unshare" subject={`with ${user}`} risky act={() => unshare(user)} />
          </li>
        ))}
      </ul>
      {adding && (
        <Dialog
          title={`Share ${name}`}
          action="Share"
          submit={(field) => put(`${path}/shares/${field("user")}`).then(refresh)}
          close={() => setAdding(false)}
        >
          <p>They can then run commands here, change every file, and join every terminal.</p>
          <Field label="User" name="user" {...nameField} />
        </Dialog>
      )}
    </Section>
  );
}

function Previews() {
  const { data, error, refresh } = usePoll(() => get<Preview[]>("/previews", { workspace: name }), 5000);
  const [adding, setAdding] = useState(false);
  const add = (field: Fields) =>
    post(`${path}/previews`, { port: Number(field("port")), with: words(field("with")), for: field("for") }).then(refresh);
  const end = (p: Preview) =>
    confirmed(
      { title: `End the preview of port ${p.port}?`, text: "Its link stops working. The app keeps running.", action: "End it" },
      () => remove(`/previews/${p.id}`),
    ).then(refresh);
  return (
    <Section title="Previews" control={<RowButton verb="Add" subject="a preview" act={() => setAdding(true)} />}>
      <Quiet error={error}>{data?.length === 0 && "A preview is a link to a web app that runs in this workspace."}</Quiet>
      <ul class="items">
        {data?.map((p) => (
          <li key={p.id}>
            <div>
              <strong>Port {p.port}</strong>
              <p class="muted">
                By {p.user}
                {p.with && `, also for ${p.with.join(", ")}`}. Ends <Expiry at={p.expires} />.
              </p>
            </div>
            {p.url && (
              <a class="button small" href={p.url} target="_blank" rel="noreferrer" aria-label={`Open port ${p.port}`}>
                Open
              </a>
            )}
            <RowButton verb="End" subject={`the preview of port ${p.port}`} risky act={() => end(p)} />
          </li>
        ))}
      </ul>
      {adding && (
        <Dialog title="Add a preview" action="Add" submit={add} close={() => setAdding(false)}>
          <Field label="Port" name="port" type="number" min={1} max={65535} required />
          <Field label="Also for" name="with" hint="Optional. Users who cannot enter this workspace." />
          <Field label="Lasts" name="for" placeholder="24h" />
        </Dialog>
      )}
    </Section>
  );
}

function Deletion({ of: w }: { of: Workspace }) {
  const [asking, setAsking] = useState(false);
  const erase = () => remove(path).then(() => location.assign("/dashboard"));
  return (
    <Section title="Delete" control={<RowButton verb="Delete" subject={name} risky act={() => setAsking(true)} />}>
      <Quiet>{w.maker ? `Its maker ${w.maker}, or an operator,` : "An operator"} can delete or share this workspace.</Quiet>
      {asking && (
        <Dialog title={`Delete ${name}?`} action="Delete for good" danger submit={erase} close={() => setAsking(false)}>
          <p>
            This ends {count(w.sessions, "session")}, and removes the files{w.disk ? ` (${bytes(w.disk)})` : ""}, the checkpoints and the
            journal. It cannot be undone.
          </p>
          <Field label="Type its name to confirm" name="name" required pattern={name} title={name} />
        </Dialog>
      )}
    </Section>
  );
}

export function Settings({ requests }: { requests: InboxRequest[] }) {
  const { data, refresh } = useWorkspaces();
  const w = data?.find((w) => w.name === name);
  return (
    <main class="page">
      <Header workspaces={data} requests={requests} />
      <Previews />
      {w && <Shares of={w} refresh={refresh} />}
      {w && <Deletion of={w} />}
    </main>
  );
}
