import type { ComponentChildren } from "preact";
import { remove } from "./api";
import { standing, title, workspacePage } from "./format";
import { Icon } from "./icons";
import { confirmed } from "./overlays";
import type { Session } from "./types";
import { Age, Expiry, Pill, User } from "./widgets";

/** Whether a session has output that the dock can show. */
export const viewable = (s: Session) => s.kind === "terminal" || s.kind === "task";

/** Ends a running session if the user confirms, and says whether it has. */
export function confirmEnd(s: Session, verb: "Close" | "Stop" = "Close"): Promise<boolean> {
  const text = `It is still running in ${s.workspace}. This ends every process that ${s.user} or anyone else started in it.`;
  const action = verb === "Close" ? "End and close" : "End it";
  return confirmed({ title: `${verb} ${title(s)}?`, text, action }, () => remove(`/sessions/${s.id}`));
}

interface Props {
  sessions: Session[];
  /** Adds the columns for a list of terminals from several workspaces. */
  wide?: boolean;
  actions(session: Session): ComponentChildren;
}

export const SessionTable = ({ sessions, wide, actions }: Props) => (
  <table class="stacking">
    <thead>
      <tr>
        <th>{wide ? "Terminal" : "Session"}</th>
        {wide && <th>Workspace</th>}
        <th>User</th>
        <th>Status</th>
        {wide && <th>Size</th>}
        <th>Age</th>
        <th>Expires</th>
        <th>
          <span class="unseen">Actions</span>
        </th>
      </tr>
    </thead>
    <tbody>
      {sessions.map((s) => (
        <tr key={s.id} class={s.state}>
          <td class="lead">
            <span class="named" title={`${s.kind} ${s.id}`}>
              <Icon name={s.kind} />
              <span class="clipped">{title(s)}</span>
              {wide && <code class="muted">{s.id}</code>}
            </span>
          </td>
          {wide && (
            <td data-label="in">
              <a class="clipped name" href={workspacePage(s.workspace)}>
                {s.workspace}
              </a>
            </td>
          )}
          <td>
            <User name={s.user} />
          </td>
          <td>
            <Pill of={standing(s)} />
          </td>
          {wide && <td class="muted">{s.cols ? `${s.cols}×${s.rows}` : ""}</td>}
          <td class="muted" data-label="age">
            <Age of={s.started} />
          </td>
          <td class="muted" data-label="expires">
            {s.state === "running" && <Expiry at={s.expires} />}
          </td>
          <td class="end">{actions(s)}</td>
        </tr>
      ))}
    </tbody>
  </table>
);
