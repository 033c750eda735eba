import { useState } from "preact/hooks";
import { get, post, put, remove } from "../api";
import { Dialog, type Fields } from "../dialog";
import { words } from "../format";
import { confirmed } from "../overlays";
import { user } from "../page";
import { usePoll } from "../poll";
import type { Account, AddedAccount, Credential } from "../types";
import { Field, Heading, nameField, Quiet, RowButton, Section, User } from "../widgets";

const onHost = user === "@host";

const Copyable = ({ label, text }: { label: string; text: string }) => (
  <label class="field">
    {label}
    <textarea
      readOnly
      rows={Math.min(7, text.trim().split("\n").length + 1)}
      value={text}
      onFocus={(event) => event.currentTarget.select()}
    />
  </label>
);

const Directions = ({ for: agent, close }: { for: AddedAccount; close(): void }) => (
  <Dialog title={`${agent.name} is ready`} wide close={close}>
    {agent.private_key && (
      <Copyable
        label={`Its private key, which is shown only now. Save it as ${agent.identity_file}, with mode 600.`}
        text={agent.private_key}
      />
    )}
    <Copyable label="For ~/.ssh/config" text={agent.ssh_config} />
    <Copyable label="For ~/.ssh/known_hosts" text={agent.known_hosts} />
    <Copyable label="Then it connects with" text={agent.command} />
  </Dialog>
);

function Agents() {
  const { data, error, refresh } = usePoll(() => get<Account[]>("/users"), 10_000);
  const [adding, setAdding] = useState(false);
  const [added, setAdded] = useState<AddedAccount>();
  const agents = data?.filter((u) => u.role === "agent" && (onHost || u.owner === user));
  async function add(field: Fields) {
    const agent = {
      name: field("name"),
      role: "agent",
      owner: onHost ? "" : user,
      workspaces: words(field("workspaces")),
      key: field("key"),
    };
    setAdded(await post<AddedAccount>("/users", agent));
    refresh();
  }
  const drop = (name: string) =>
    confirmed({ title: `Remove ${name}?`, text: "Its key stops working, and what it runs ends. Files stay.", action: "Remove" }, () =>
      remove(`/users/${name}`),
    ).then(refresh);
  return (
    <Section title="Agents" control={!error && <RowButton verb="Add" subject="an agent" act={() => setAdding(true)} />}>
      <Quiet error={error}>{agents?.length === 0 && "An agent is a user with a key of its own, whose commands pass a policy."}</Quiet>
      <ul class="items">
        {agents?.map((a) => (
          <li key={a.name}>
            <div>
              <User name={a.name} />
              <p class="muted">{a.obstacle ?? `In ${a.workspaces.join(", ") || "no workspace"}, under the policy ${a.policy}.`}</p>
            </div>
            {a.source !== "config" && <RowButton verb="Remove" subject={a.name} risky act={() => drop(a.name)} />}
          </li>
        ))}
      </ul>
      {adding && (
        <Dialog title="Add an agent" action="Add" submit={add} close={() => setAdding(false)}>
          <Field label="Name" name="name" {...nameField} />
          <Field label="Workspaces" name="workspaces" required hint="Names, or patterns such as scratch-*." />
          <Field label="Public key" name="key" placeholder="ssh-ed25519 AAAA…" hint="Optional. Without one, berth makes a key." />
        </Dialog>
      )}
      {added && !adding && <Directions for={added} close={() => setAdded(undefined)} />}
    </Section>
  );
}

function Credentials() {
  const { data, error, refresh } = usePoll(() => get<Credential[]>("/credentials"), 10_000);
  const [adding, setAdding] = useState(false);
  const rules = (text: string) => (text ? text.split(/\s*,\s*/) : undefined);
  const add = (field: Fields) =>
    put(`/credentials/${field("name")}`, {
      value: field("value"),
      hosts: words(field("hosts")),
      allow: rules(field("allow")),
      ask: rules(field("ask")),
      ask_refs: words(field("ask_refs")),
    }).then(refresh);
  const drop = (name: string) =>
    confirmed({ title: `Remove ${name}?`, text: "Requests that use it are cut, and berth forgets its value.", action: "Remove" }, () =>
      remove(`/credentials/${name}`),
    ).then(refresh);
  return (
    <Section title="Credentials" control={!error && <RowButton verb="Add" subject="a credential" act={() => setAdding(true)} />}>
      <Quiet error={error}>
        {data?.length === 0 && "A credential is a token that you and your agents can use, and that no workspace ever holds."}
      </Quiet>
      <ul class="items">
        {data?.map((c) => (
          <li key={c.name}>
            <div>
              <code>{c.name}</code>
              <p class="muted">For {c.hosts.join(", ")}</p>
            </div>
            {c.source !== "config" && <RowButton verb="Remove" subject={c.name} risky act={() => drop(c.name)} />}
          </li>
        ))}
      </ul>
      {adding && (
        <Dialog title="Add a credential" action="Save" submit={add} close={() => setAdding(false)}>
          <Field
            label="Variable"
            name="name"
            placeholder="GITHUB_TOKEN"
            required
            pattern="[A-Za-z_][A-Za-z0-9_]*"
            title="Letters, digits and _"
            hint="It replaces one of yours with this name."
          />
          <Field label="Value" name="value" type="password" required />
          <Field label="Hosts" name="hosts" placeholder="github.com, api.github.com" required />
          <Field label="Allow only" name="allow" placeholder="GET /*, POST /repos/acme/*" />
          <Field label="Ask a person for" name="ask" placeholder="DELETE /*" />
          <Field label="Ask before a push to" name="ask_refs" placeholder="main" />
        </Dialog>
      )}
    </Section>
  );
}

export const AccountPage = () => (
  <main class="page narrow">
    <Heading title="Agents and credentials" lead={`Those of ${user}.`} />
    <Agents />
    {!onHost && <Credentials />}
  </main>
);
