import { useMemo, useRef, useState } from "preact/hooks";
import { get, type Query } from "../api";
import { count, printable, type Tone } from "../format";
import { workspace } from "../page";
import { usePoll } from "../poll";
import type { Change, Difference } from "../types";
import { Message, Pill, Quiet, RowButton } from "../widgets";

// What the page draws at once stays small, however much has changed.
const filesAtOnce = 100;
const linesAtOnce = 400;
const longestLine = 1000;
/** With no more files than this, every diff is open at once. */
const fewFiles = 5;

const route = `/workspaces/${workspace}/diff`;
const tones: Record<Change["change"], Tone> = { added: "good", modified: "warn", deleted: "bad" };
const lineClasses: Record<string, string> = { "+": "good", "-": "bad", "@": "hunk", "#": "hunk" };

/** A name in a diff is relative to /workspace, wherever the user's workdir is. */
export const fullPath = (path: string) => `/workspace/${path}`;

export const Changed = ({ file }: { file: Change }) => (
  <>
    <Pill of={[file.change, tones[file.change]]} />
    <code class="path">{printable(file.path)}</code>
  </>
);

// The names in a patch's header are on the page already.
const linesOf = (patch: string) =>
  patch
    .replace(/^diff --git .*\n((?:(?:old|new|deleted|index) .*\n)*)(?:--- .*\n\+\+\+ .*\n)?/, "$1")
    .replace(/^(?:new|deleted) file mode 100644\n/, "")
    .replace(/^\n|\n$/g, "")
    .split(/\r?\n/);

function Patch({ of, path }: { of: Query; path: string }) {
  const { data, error } = usePoll(() => get<Difference>(route, { ...of, path: fullPath(path), limit: 1 }));
  const [shown, setShown] = useState(linesAtOnce);
  const lines = useMemo(() => linesOf(data?.patch ?? ""), [data]);
  if (!data) return <Quiet error={error}>Comparing…</Quiet>;
  if (!lines.some(Boolean))
    return <Quiet>{data.more ? "This diff is too large for the page. The command berth diff prints it." : "It has no lines."}</Quiet>;
  return (
    <>
      <pre class="patch">
        {lines.slice(0, shown).map((line, i) => (
          <span key={i} class={lineClasses[line.charAt(0)]}>
            {printable(line.slice(0, longestLine))}
            {line.length > longestLine && <em> and {count(line.length - longestLine, "more character")}</em>}
          </span>
        ))}
      </pre>
      {lines.length > shown && (
        <button type="button" class="more" onClick={() => setShown(shown + linesAtOnce)}>
          Show more of the {count(lines.length, "line")}
        </button>
      )}
    </>
  );
}

interface Props {
  of: Query;
  /** What can be done to one file. */
  verb: string;
  act(path: string): void;
}

function File({ file, opened, of, verb, act }: Props & { file: Change; opened: boolean }) {
  const [open, setOpen] = useState(opened);
  return (
    <li>
      <div class="row">
        <button type="button" class="row" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Changed file={file} />
        </button>
        <RowButton verb={verb} subject={printable(file.path)} act={() => act(file.path)} />
      </div>
      {open && <Patch of={of} path={file.path} />}
    </li>
  );
}

export function Changes(props: Props) {
  const [{ offset, under }, setPlace] = useState({ offset: 0, under: "" });
  const query = { ...props.of, stat: true, offset, limit: filesAtOnce, path: under };
  // The last page stays while the next one loads, and the keyboard with it.
  const last = useRef<Difference>();
  const { data, error } = usePoll(() => get<Difference>(route, query), 0, JSON.stringify(query));
  last.current = data ?? last.current;
  const page = last.current;
  const total = page?.total ?? 0;
  const turn = (label: string, to: number) => (
    <button type="button" class="button small" disabled={to < 0 || to >= total} onClick={() => setPlace({ offset: to, under })}>
      {label}
    </button>
  );
  return (
    <>
      {(total > filesAtOnce || under) && (
        <search class="sieve">
          <input
            type="search"
            aria-label="Only this file or directory"
            placeholder="Only this file or directory"
            autocapitalize="off"
            onChange={(event) => setPlace({ offset: 0, under: event.currentTarget.value.trim() })}
          />
          <span class="muted" role="status">
            {Math.min(offset + 1, total)} to {Math.min(offset + filesAtOnce, total)} of {count(total, "file")}
          </span>
          {turn("Previous", offset - filesAtOnce)}
          {turn("Next", offset + filesAtOnce)}
        </search>
      )}
      <Quiet error={error}>{page?.message ? <Message text={page.message} /> : !page ? "Comparing…" : !total && "No file changed."}</Quiet>
      <ul class="changes">
        {!error && page?.changes.map((file) => <File key={file.path} file={file} opened={total <= fewFiles} {...props} />)}
      </ul>
    </>
  );
}
