import { useState } from "preact/hooks";
import { get } from "../api";
import { count, printable, type Tone } from "../format";
import { Icon } from "../icons";
import { usePoll } from "../poll";
import type { AuditRecord, Verdict } from "../types";
import { Empty, Failure, Heading, Pill, User } from "../widgets";

const pageSize = 100;
const families = ["approval", "auth", "connection", "forward", "policy", "server", "session", "token", "user", "web", "workspace"];
const details = ["session", "kind", "reason", "exit", "signal", "family", "rule", "request", "approver", "by", "count", "remote"];
const stamp = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });

function tone(event: string): Tone {
  if (/refused|denied/.test(event)) return "bad";
  return event === "approval.granted" ? "good" : event.startsWith("approval") ? "warn" : "plain";
}

function Verification() {
  const { data, error, refresh } = usePoll(() => get<Verdict>("/audit/verify"), 300_000);
  if (!data) return error ? <Failure error={error} /> : <p class="verdict card muted">Verifying…</p>;
  return (
    <div class={`verdict card ${data.ok ? "good" : "bad"}`}>
      <span class="emblem">
        <Icon name={data.ok ? "shield" : "alert"} />
      </span>
      <div role="status">
        <strong>{data.ok ? `Verified: ${count(data.records, "record")}, none edited or moved` : "The trail is damaged"}</strong>
        <p class="muted">
          {data.ok ? <code>head {data.head}</code> : `Record ${data.seq} (${data.file}, line ${data.line}) ${data.problem}.`}
        </p>
      </div>
      <button type="button" class="button small" onClick={refresh}>
        Verify again
      </button>
    </div>
  );
}

const Row = ({ record: r }: { record: AuditRecord }) => (
  <tr>
    <td class="muted">{r.seq}</td>
    <td class="muted">
      <time dateTime={r.time}>{stamp.format(new Date(r.time))}</time>
    </td>
    <td>
      <Pill of={[r.event, tone(r.event)]} />
    </td>
    <td>{r.user && <User name={r.user} />}</td>
    <td data-label="in">{r.workspace}</td>
    <td class="details">
      {details
        .filter((name) => r[name] !== undefined)
        .map((name) => (
          <span key={name}>
            <span class="muted">{name}</span> {printable(String(r[name]))}{" "}
          </span>
        ))}
    </td>
  </tr>
);

export function Audit() {
  const [filters, setFilters] = useState<Record<string, string>>(() => Object.fromEntries(new URLSearchParams(location.search)));
  // The records that the pages so far began before.
  const [befores, setBefores] = useState<number[]>([]);
  const query = { ...filters, before: befores.at(-1), limit: pageSize };
  const { data, error } = usePoll(() => get<AuditRecord[]>("/audit", query), 10_000, JSON.stringify(query));

  function filter(event: Event) {
    const { name, value } = event.currentTarget as HTMLInputElement;
    const next = Object.fromEntries(Object.entries({ ...filters, [name]: value }).filter(([, text]) => text));
    history.replaceState(null, "", `?${new URLSearchParams(next)}`);
    setFilters(next);
    setBefores([]);
  }
  const field = (name: string, label: string) => (
    <label>
      {label}
      <input type="search" name={name} value={filters[name] ?? ""} onInput={filter} placeholder="Any" autocapitalize="off" />
    </label>
  );
  const oldest = data?.length === pageSize ? data.at(-1)?.seq : undefined;
  return (
    <main class="page">
      <Heading title="Audit trail" lead="Who was where, and how it ended. Never what was typed." />
      <Verification />
      <div class="filters">
        <label>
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
      </div>
      <Failure error={error} />
      {data?.length === 0 && (
        <Empty icon="shield" title="No record matches">
          Names and IDs must be given in full.
        </Empty>
      )}
      {!!data?.length && (
        <div class="card">
          <table class="stacking trail">
            <thead>
              <tr>
                {["No.", "Time", "Event", "User", "Workspace", "Details"].map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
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
