import { useEffect, useState } from "preact/hooks";
import { ending, printable, took } from "../format";
import { entryKey, useJournal } from "../journal";
import { complain } from "../overlays";
import type { Entry } from "../types";
import { Age, Pill, Quiet, Section, User } from "../widgets";

export const Result = ({ of: e }: { of: Entry }) => (e.reason || e.signal || e.exit !== undefined ? <Pill of={ending(e)} /> : null);

export const Transcript = ({ of: e }: { of: Entry }) => (
  <div class="transcript">
    <p class="muted">
      By {e.program ? printable(e.program) : e.by === "agent" ? "an agent" : "a person"}
      {e.directory && `, in ${printable(e.directory)}`}, for {took(e.duration_ms)}.{e.reconstructed && " Reconstructed from the keys."}
    </p>
    <pre>{printable(`$ ${e.command}\n${e.tail ?? ""}`.trimEnd())}</pre>
  </div>
);

const Item = ({ entry: e }: { entry: Entry }) => (
  <li>
    <details>
      <summary>
        <User name={e.user} />
        <code class="clipped">{printable(e.command)}</code>
        <Result of={e} />
        <span class="muted when">
          <Age of={e.time} />
        </span>
      </summary>
      <Transcript of={e} />
    </details>
  </li>
);

export function Journal() {
  const [typed, setTyped] = useState({ search: "", user: "", failed: false });
  const [filters, setFilters] = useState(typed);
  // A search may read the whole journal, so it waits for a pause in the typing.
  useEffect(() => {
    const timer = setTimeout(() => setFilters(typed), 250);
    return () => clearTimeout(timer);
  }, [typed]);
  const { entries, error, older } = useJournal(filters);
  const field = (name: "search" | "user", label: string) => (
    <input
      type="search"
      name={name}
      aria-label={label}
      placeholder={label}
      autocapitalize="off"
      onInput={(event) => setTyped({ ...typed, [name]: event.currentTarget.value })}
    />
  );
  const filtered = Object.values(filters).some(Boolean);
  return (
    <Section title="Journal">
      {!error && (
        <search class="sieve">
          {field("search", "Search commands")}
          {field("user", "User")}
          <label>
            <input type="checkbox" onChange={(event) => setTyped({ ...typed, failed: event.currentTarget.checked })} /> Failed
          </label>
        </search>
      )}
      <Quiet error={error}>
        {entries?.length === 0 && (filtered ? "No command matches." : "Commands appear here as people and agents run them.")}
      </Quiet>
      <ul class="journal">
        {entries?.map((entry) => (
          <Item key={entryKey(entry)} entry={entry} />
        ))}
      </ul>
      {older && (
        <button type="button" class="more" onClick={() => older().catch(complain)}>
          Older commands
        </button>
      )}
    </Section>
  );
}
