import { useState } from "preact/hooks";
import { get } from "../api";
import { printable, type Tone } from "../format";
import { usePoll, useRefresh } from "../poll";
import type { AuditRecord, Presence } from "../types";
import { Empty, Failure, Field, Heading, Pill, Quiet, Section, Stamp, User } from "../widgets";
import { Verification } from "./verification";

const pageSize = 100;
const families =
  "approval auth checkpoint connection credential forward network package policy preview server session token user web workspace".split(
    " ",
  );
const details = ["session", "request", "approver", "kind", "reason", "exit", "signal", "family", "rule", "by", "count", "host", "remote"];

function tone(event: string): Tone {
  if (/refused|denied/.test(event)) return "bad";
  return event === "approval.granted" ? "good" : event.startsWith("approval") ? "warn" : "plain";
}

/** A field for a time has it in the browser's zone. */
const instant = (local?: string) => (local && !Number.isNaN(Date.parse(local)) ? new Date(local).toISOString() : undefined);

const Only = ({ name, value }: { name: string; value: string }) => (
  <a href={`?${new URLSearchParams({ [name]: value })}`}>{printable(value)}</a>
);

const Head = ({ names }: { names: string[] }) => (
  <thead>
    <tr>
      {names.map((name) => (
        <th key={name}>{name}</th>
      ))}
    </tr>
  </thead>
);

const Row = ({ record: r }: { record: AuditRecord }) => (
  <tr>
    <td class="muted">{r.seq}</td>
    <td class="muted">
      <Stamp at={r.time} />
    </td>
    <td>
      <Pill of={[r.event, tone(r.event)]} />
    </td>
    <td>{r.user && <User name={r.user} />}</td>
    <td data-label="in">{r.workspace && <span class="clipped name">{r.workspace}</span>}</td>
    <td class="details">
      {details
        .filter((name) => r[name] !== undefined)
        .map((name) => (
          <span key={name}>
            <span class="muted">{name}</span>{" "}
            {name === "session" || name === "request" ? <Only name={name} value={String(r[name])} /> : printable(String(r[name]))}{" "}
          </span>
        ))}
    </td>
  </tr>
);

function Who({ at, workspace }: { at: string; workspace?: string }) {
  const { data, error } = usePoll(() => get<Presence[]>("/audit/who", { at, workspace }), 0, `${at} ${workspace}`);
  return (
    <Section title="Who was there">
      <Quiet error={error}>{data?.length === 0 && "No session was open."}</Quiet>
      {!!data?.length && (
        <table class="stacking trail">
          <Head names={["User", "Workspace", "Session", "Opened", "Closed", "Also attached"]} />
          <tbody>
            {data.map((p) => (
              <tr key={p.session}>
                <td>
                  <User name={p.user} />
                </td>
                <td data-label="in">
                  <span class="clipped name">{p.workspace}</span>
                </td>
                <td>
                  {p.kind} <Only name="session" value={p.session} />
                </td>
                <td data-label="from">{p.opened && <Stamp at={p.opened} />}</td>
                <td data-label="to">
                  {p.closed ? <Stamp at={p.closed} /> : "still open"} {p.reason}
                </td>
                <td class="details">{p.attached?.join(", ")}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Section>
  );
}

export function Audit() {
  const [filters, setFilters] = useState<Record<string, string>>(() => Object.fromEntries(new URLSearchParams(location.search)));
  // The records that the pages so far began before.
  const [befores, setBefores] = useState<number[]>([]);
  const { at, since, until, ...named } = filters;
  const query = { ...named, since: instant(since), until: instant(until), before: befores.at(-1), limit: pageSize };
  const records = usePoll(() => get<AuditRecord[]>("/audit", query), 0, JSON.stringify(query));
  const { data, error } = records;
  // Each list reads the whole trail, so that is asked for only once the trail has changed, and never for the past.
  const state = usePoll(() => get<{ state: string }>("/audit/state"), 5000).data?.state;
  useRefresh(records, befores.length ? undefined : state);

  function filter(event: Event) {
    const { name, value } = event.currentTarget as HTMLInputElement;
    const next = Object.fromEntries(Object.entries({ ...filters, [name]: value }).filter(([, text]) => text));
    history.replaceState(null, "", `?${new URLSearchParams(next)}`);
    setFilters(next);
    setBefores([]);
  }
  const field = (name: string, label: string) => (
    <Field label={label} type="search" name={name} value={filters[name] ?? ""} onInput={filter} placeholder="Any" />
  );
  const time = (name: string, label: string) => (
    <Field label={label} type="datetime-local" step={1} name={name} defaultValue={filters[name]} onInput={filter} />
  );
  const moment = instant(at);
  const oldest = data?.length === pageSize ? data.at(-1)?.seq : undefined;
  return (
    <main class="page">
      <Heading title="Audit trail" lead="Who was where, and how it ended. Never what was typed." />
      <Verification state={state} />
      <div class="filters">
        <label class="field">
          Event
          <select name="event" value={filters.event ?? ""} onInput={filter}>
            <option value="">Any</option>
            {families.map((family) => (
              <option key={family}>{family}</option>
            ))}
          </select>
        </label>
        {field("user", "User")}
        {field("workspace", "Workspace")}
        {field("session", "Session")}
        {field("request", "Request")}
        {time("since", "Since")}
        {time("until", "Until")}
        {time("at", "Who was there at")}
      </div>
      {moment && <Who at={moment} workspace={filters.workspace} />}
      <Failure error={error} />
      {data?.length === 0 && (
        <Empty icon="shield" title="No record matches">
          Names and IDs must be given in full.
        </Empty>
      )}
      {!!data?.length && (
        <div class="card">
          <table class="stacking trail">
            <Head names={["No.", "Time", "Event", "User", "Workspace", "Details"]} />
            <tbody>
              {data.map((record) => (
                <Row key={record.seq} record={record} />
              ))}
            </tbody>
          </table>
        </div>
      )}
      {(oldest || befores.length > 0) && (
        <div class="actions pager">
          <button type="button" class="button" disabled={!befores.length} onClick={() => setBefores(befores.slice(0, -1))}>
            Newer
          </button>
          <button type="button" class="button" disabled={!oldest} onClick={() => oldest && setBefores([...befores, oldest])}>
            Older
          </button>
        </div>
      )}
    </main>
  );
}
