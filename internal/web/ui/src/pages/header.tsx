import { count, workspacePage } from "../format";
import { Icon } from "../icons";
import { workspace as name, page } from "../page";
import type { InboxRequest, Workspace } from "../types";
import { Charts, type Measured } from "../usage";
import { Expiry, Message, Pill } from "../widgets";

export const State = ({ of: w }: { of: Workspace }) => <Pill of={w.state === "running" ? ["Running", "good"] : ["Stopped", "plain"]} />;

const Problem = ({ of: w }: { of: Workspace }) => {
  const text = w.problem ?? w.setup_problem;
  return text ? (
    <p class="failure" role="alert">
      <Message text={text} /> {w.setup_task && <a href={workspacePage(w.name, w.setup_task)}>Show the setup’s output</a>}
    </p>
  ) : null;
};

const parts = [
  ["workspace", "terminal", "Terminal"],
  ["timeline", "timeline", "Timeline"],
  ["settings", "settings", "Sharing and previews"],
];

/** The top of each of a workspace's pages. */
export function Header({ workspaces, requests }: { workspaces?: Measured[]; requests: InboxRequest[] }) {
  const w = workspaces?.find((w) => w.name === name);
  const waiting = requests.filter((r) => r.workspace === name).length;
  return (
    <>
      <div class="heading">
        <div>
          <div class="row">
            <h1 class="clipped" title={name}>
              {name}
            </h1>
            {w && <State of={w} />}
          </div>
          <p>
            {w ? `${w.image} image` : workspaces ? "Its first session makes this workspace." : "Loading…"}
            {w?.expires && " · stops "}
            {w?.expires && <Expiry at={w.expires} />}
          </p>
        </div>
        {waiting > 0 && (
          <a class="button waiting" href="/dashboard/inbox">
            <Icon name="inbox" />
            {count(waiting, "request")} for you
          </a>
        )}
        {page === "workspace" && w?.state === "running" && <Charts of={w} />}
        <nav class="segments" aria-label="This workspace">
          {parts.map(([shown, path, text]) => (
            <a key={path} href={`/dashboard/workspaces/${name}/${path}`} aria-current={shown === page ? "page" : undefined}>
              {text}
            </a>
          ))}
        </nav>
      </div>
      {w && <Problem of={w} />}
    </>
  );
}
