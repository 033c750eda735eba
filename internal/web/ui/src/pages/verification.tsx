import { useMemo } from "preact/hooks";
import { get } from "../api";
import { stamp } from "../format";
import { Icon } from "../icons";
import { usePoll } from "../poll";
import type { Verdict } from "../types";
import { Failure } from "../widgets";

/** Says what was verified and when. state is the trail's latest, which tells whether that still holds. */
export function Verification({ state }: { state?: string }) {
  const { data, error, refresh } = usePoll(() => get<Verdict>("/audit/verify"));
  const older = useMemo(() => state, [data]); // a state that was polled before this verdict says nothing against it
  if (!data) return error ? <Failure error={error} /> : <p class="verdict card muted">Verifying…</p>;
  const changed = state !== data.state && state !== older;
  const checked = data.ok && `records ${data.first.toLocaleString("en")} to ${data.last.toLocaleString("en")} at ${stamp(data.time)}`;
  return (
    <div class={`verdict card ${data.ok ? (changed ? "warn" : "good") : "bad"}`}>
      <span class="emblem">
        <Icon name={data.ok && !changed ? "shield" : "alert"} />
      </span>
      <div role="status">
        <strong>
          {!data.ok
            ? "The trail is damaged"
            : changed
              ? "The trail has changed since it was checked"
              : `Verified ${checked}: none edited or moved`}
        </strong>
        <p class="muted">
          {data.ok && changed && `That check covered ${checked}, with the `}
          {data.ok ? (
            <code>head {data.head}</code>
          ) : (
            `Record ${data.seq} (${data.file}, line ${data.line}) ${data.problem}. Checked at ${stamp(data.time)}.`
          )}
        </p>
      </div>
      <button type="button" class="button small" onClick={refresh}>
        Verify again
      </button>
    </div>
  );
}
