import { useState } from "preact/hooks";
import { get } from "../api";
import { count, printable, timelinePage, workspacePage } from "../format";
import { usePoll, useRefresh } from "../poll";
import { usePreference } from "../preference";
import type { Activity, InboxRequest } from "../types";
import { Choice, Failure, Heading, Message, Pill, User } from "../widgets";

const mostShown = 6;
const periods: [number, string][] = [
  [12, "12 hours"],
  [24, "24 hours"],
  [168, "7 days"],
];

const Lines = ({ label, lines }: { label: string; lines?: string[] }) =>
  lines?.length ? (
    <div>
      <dt>{label}</dt>
      {lines.map((line) => (
        <dd key={line} class="clipped" title={printable(line)}>
          <code>{printable(line)}</code>
        </dd>
      ))}
    </div>
  ) : null;

function Agent({ did, waiting, hours }: { did: Activity; waiting: InboxRequest[]; hours: number }) {
  const work = new URLSearchParams({ user: did.program ?? did.user, since: new Date(Date.now() - hours * 3_600_000).toISOString() });
  return (
    <li class="card agent">
      <h2>
        <User name={did.program ?? did.user} />
        <span class="muted">{did.program ? `for ${did.user} in` : "in"}</span>
        <a class="clipped" href={workspacePage(did.workspace)}>
          {did.workspace}
        </a>
      </h2>
      <p class="actions">
        <Pill of={[count(did.commands, "command"), "plain"]} />
        <Pill of={[`${count(did.files, "file")} changed`, "plain"]} />
        {did.failed > 0 && <Pill of={[`${did.failed} failed`, "bad"]} />}
        {did.refused > 0 && <Pill of={[`${did.refused} refused`, "bad"]} />}
        {waiting.length > 0 && <Pill of={[`${waiting.length} waiting`, "warn"]} />}
      </p>
      <dl>
        <Lines label="Waits" lines={waiting.slice(0, 3).map((r) => r.command ?? r.prompt ?? "")} />
        <Lines label="Failed" lines={did.last_failed} />
        <Lines label="Refused" lines={did.last_refused} />
        <Lines label="Ran" lines={did.last_ran} />
      </dl>
      {did.problem && (
        <p class="muted">
          <Message text={did.problem} />
        </p>
      )}
      <div class="actions">
        {waiting.length > 0 && (
          <a class="button small waiting" href="/dashboard/inbox">
            Answer
          </a>
        )}
        <a class="button small" href={`${timelinePage(did.workspace)}?${work}`}>
          Review its work
        </a>
      </div>
    </li>
  );
}

/** What each agent did, with those that need a person first. */
export function Report({ requests }: { requests: InboxRequest[] }) {
  const [hours, setHours] = usePreference("report", 24);
  const [all, setAll] = useState(false);
  const report = usePoll(() => get<Activity[]>("/report", { since: `${hours}h` }), 60_000, String(hours));
  useRefresh(report, requests.map((r) => r.id).join());
  const rows = (report.data ?? [])
    .map((did) => ({
      did,
      waiting: requests.filter((r) => r.workspace === did.workspace && r.user === did.user && r.program === did.program),
    }))
    .sort((a, b) => b.waiting.length - a.waiting.length || b.did.failed - a.did.failed);
  return (
    <section class="report" aria-label="Report">
      <Heading
        title="Report"
        lead={report.data?.length === 0 ? "No agent has worked in that time." : "What agents did, what failed, and what waits."}
      >
        <Choice label="Period" value={hours} choices={periods} choose={setHours} />
      </Heading>
      <Failure error={report.error} />
      <ul class="cards">
        {rows.slice(0, all ? undefined : mostShown).map((row) => (
          <Agent key={[row.did.workspace, row.did.user, row.did.program].join()} {...row} hours={hours} />
        ))}
      </ul>
      {!all && rows.length > mostShown && (
        <button type="button" class="button" onClick={() => setAll(true)}>
          Show {rows.length - mostShown} more
        </button>
      )}
    </section>
  );
}
