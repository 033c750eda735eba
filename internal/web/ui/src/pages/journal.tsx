import { get } from "../api";
import { ending, printable, took } from "../format";
import { usePoll } from "../poll";
import type { Entry } from "../types";
import { Age, Message, Pill, User } from "../widgets";

const Item = ({ entry: e }: { entry: Entry }) => (
  <li>
    <details>
      <summary>
        <User name={e.user} />
        <code class="clipped">{printable(e.command)}</code>
        {(e.reason || e.signal || e.exit !== undefined) && <Pill of={ending(e)} />}
        <span class="muted when">
          <Age of={e.time} />
        </span>
      </summary>
      <p class="muted">
        By {e.program ? printable(e.program) : e.by === "agent" ? "an agent" : "a person"}
        {e.directory && `, in ${printable(e.directory)}`}, for {took(e.duration_ms)}.{e.reconstructed && " Reconstructed from the keys."}
      </p>
      <pre>{printable(`$ ${e.command}\n${e.tail ?? ""}`.trimEnd())}</pre>
    </details>
  </li>
);

export function Journal({ workspace }: { workspace: string }) {
  const { data, error } = usePoll(() => get<Entry[]>(`/workspaces/${workspace}/history`, { limit: 50 }), 3000);
  return (
    <section class="card" aria-labelledby="journal">
      <h2 id="journal">Journal</h2>
      {error && (
        <p class="quiet">
          <Message text={error.message} />
        </p>
      )}
      {data?.length === 0 && <p class="quiet">Commands appear here as people and agents run them.</p>}
      <ul class="journal">
        {data?.toReversed().map((entry) => (
          <Item key={entry.time + entry.session} entry={entry} />
        ))}
      </ul>
    </section>
  );
}
