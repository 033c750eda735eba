import { useMemo } from "preact/hooks";
import { get, getWithHeaders, type Query } from "./api";
import { workspace } from "./page";
import { usePoll } from "./poll";
import type { Entry } from "./types";

const pageSize = 50;
const mostAtOnce = 1000;

export const entryKey = (e: Entry) => `${e.time} ${e.session} ${e.command}`;

/** Follows the workspace's journal, newest first. After the first page it asks only for what is new, and for older pages on demand. */
export function useJournal(filters: Query = {}) {
  const path = `/workspaces/${workspace}/history`;
  const key = JSON.stringify(filters);
  const known = useMemo(() => ({ entries: [] as Entry[], wanted: pageSize, cursor: "" }), [key]);
  function merge(entries: Entry[]) {
    const unique = [...new Map(entries.map((e) => [entryKey(e), e])).values()];
    known.entries = unique.sort((a, b) => Date.parse(b.time) - Date.parse(a.time)).slice(0, known.wanted);
  }
  const polled = usePoll(
    async () => {
      const limit = known.cursor ? mostAtOnce : pageSize;
      const [fresh, headers] = await getWithHeaders<Entry[]>(path, { ...filters, after: known.cursor, limit });
      // A full answer may have left a gap, and each answer has all that still runs.
      const stay = fresh.length < limit ? known.entries.filter((e) => e.reason !== "running") : [];
      known.cursor = headers.get("Berth-Cursor") ?? "";
      merge([...stay, ...fresh]);
      return { ...known };
    },
    3000,
    key,
  );
  async function older() {
    const page = await get<Entry[]>(path, { ...filters, until: known.entries.at(-1)?.time, limit: pageSize + 1 });
    known.wanted += pageSize;
    merge([...page, ...known.entries]);
    polled.refresh();
  }
  const { data, error } = polled;
  return { entries: data?.entries, error, cursor: data?.cursor, older: data && data.entries.length >= data.wanted ? older : undefined };
}
