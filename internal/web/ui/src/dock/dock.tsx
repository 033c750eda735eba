import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { url } from "../api";
import { count, ending, type Tone, title } from "../format";
import { Icon, type IconName } from "../icons";
import { usePreference } from "../preference";
import { confirmEnd } from "../sessions";
import type { Session } from "../types";
import { Pill } from "../widgets";
import { Grip } from "./grip";
import type { PaneState } from "./pane";
import { Panel } from "./panel";
import { keptLines } from "./screen";
import { TabList } from "./tablist";
import { isStarting, type Tabs } from "./tabs";

function status(session: Session, pane?: PaneState): [string, Tone] {
  if (pane?.ended || session.reason) return ending(pane?.ended ?? session);
  if (pane?.phase === "gone") return ["No longer available", "plain"];
  if (isStarting(session)) return ["Starting…", "warn"];
  if (pane?.phase === "live") return [session.kind === "task" ? "Running · read-only" : "Connected", "good"];
  return [pane?.phase === "reconnecting" ? "Reconnecting…" : "Connecting…", "warn"];
}

/** Takes the dock's keys before a terminal sees them. */
function useShortcuts(tabs: Tabs, focusToolbar: () => void) {
  useLayoutEffect(() => {
    const press = (event: KeyboardEvent) => {
      const actions: Record<string, () => void> = event.shiftKey ? { Backquote: tabs.start, F6: focusToolbar } : { Backquote: tabs.toggle };
      const action = actions[event.key === "`" ? "Backquote" : event.code];
      if (!action || !event.ctrlKey || event.altKey || event.metaKey) return;
      event.preventDefault();
      event.stopPropagation();
      if (!event.repeat) action();
    };
    addEventListener("keydown", press, true);
    return () => removeEventListener("keydown", press, true);
  });
}

function Offer({ tabs }: { tabs: Tabs }) {
  const latest = tabs.list.findLast((s) => s.kind === "terminal" && tabs.runs(s.id));
  return (
    <div class="offer">
      <div class="actions">
        <button type="button" class="button primary" onClick={tabs.start}>
          <Icon name="plus" />
          New session
        </button>
        <button type="button" class="button" disabled={!latest} onClick={() => latest && tabs.show(latest)}>
          <span class="clipped">{latest ? `Re-attach to ${title(latest)}` : "Re-attach"}</span>
        </button>
      </div>
      <dl class="keys">
        <dt>Ctrl Shift `</dt>
        <dd>Open a shell</dd>
        <dt>Ctrl `</dt>
        <dd>Hide or show the dock</dd>
        <dt>Ctrl Shift F6</dt>
        <dd>Leave the terminal for the toolbar</dd>
      </dl>
    </div>
  );
}

export function Dock({ tabs }: { tabs: Tabs }) {
  const [height, setHeight] = usePreference("dock", 55);
  const [readAloud, setReadAloud] = usePreference("reader", false);
  const [panes, setPanes] = useState<Record<string, PaneState>>({});
  const toolbar = useRef<HTMLDivElement>(null);
  const focusToolbar = () => toolbar.current?.querySelector<HTMLElement>("button:not([tabindex='-1'])")?.focus();
  useShortcuts(tabs, focusToolbar);

  const active = tabs.list.find((s) => s.id === tabs.active);
  const pane = active && panes[active.key ?? active.id];
  const settled = active && !isStarting(active);
  const running = active?.state === "running" && !pane?.ended && pane?.phase !== "gone";
  // The keyboard must not be left on something that has gone.
  const asked = useRef(tabs.focus);
  useLayoutEffect(() => {
    if (asked.current !== tabs.focus && (tabs.hidden || !active)) focusToolbar();
    asked.current = tabs.focus;
  }, [tabs.focus]);

  const stop = async (s: Session) => (await confirmEnd(s, "Stop")) && tabs.show(s);
  async function close(s: Session) {
    if (running && !(await confirmEnd(s))) return;
    tabs.remove(s.id);
    tabs.refresh();
  }
  const tool = (icon: IconName, label: string, hint: string, act: () => void, worded = false) => (
    <button type="button" class="tool" aria-label={label} data-subject={worded ? active?.id : undefined} title={hint} onClick={act}>
      <Icon name={icon} />
      {worded && <span class="roomy">{label}</span>}
    </button>
  );
  return (
    <section class="dock" aria-label="Dock" style={{ height: tabs.hidden ? "auto" : `${height}%` }}>
      {!tabs.hidden && <Grip height={height} resize={setHeight} />}
      <div class="toolbar" ref={toolbar}>
        {tabs.list.length > 0 && <TabList tabs={tabs} panes={panes} />}
        {tool("plus", "Open a shell", "Open a shell (Ctrl+Shift+`)", tabs.start)}
        <div class="state" role="status">
          {active && <Pill of={status(active, pane)} />}
        </div>
        {settled && running && tool("stop", "Stop", "End it and keep the tab", () => stop(active), true)}
        {settled && tool("close", "Close", "End it and close the tab", () => close(active), true)}
        <button
          type="button"
          class="tool roomy"
          aria-label="Screen reader mode"
          title="Screen reader mode"
          aria-pressed={readAloud}
          onClick={() => setReadAloud(!readAloud)}
        >
          <Icon name="reader" />
        </button>
        {tool(tabs.hidden ? "up" : "down", tabs.hidden ? "Show the dock" : "Hide the dock", "Hide or show the dock (Ctrl+`)", tabs.toggle)}
      </div>
      <div class="panels" hidden={tabs.hidden}>
        {!active && <Offer tabs={tabs} />}
        {tabs.list.map((s) => (
          <Panel
            key={s.key ?? s.id}
            session={s}
            shown={s === active && !tabs.hidden}
            focus={tabs.focus}
            readAloud={readAloud}
            changed={(state) => {
              setPanes((now) => ({ ...now, [s.key ?? s.id]: state }));
              if (state.ended) tabs.noteEnd(state.ended);
            }}
          />
        ))}
        <div class="notices" role="status">
          {!!pane?.skipped && <p>{count(pane.skipped, "byte")} skipped</p>}
          {active && pane?.trimmed && (
            <p>
              Only the last {count(keptLines, "line")} are shown. <a href={url(`/sessions/${active.id}/log`)}>Download the whole log</a>
            </p>
          )}
          {pane?.notice && <p>{pane.notice.replaceAll("`", "")}</p>}
        </div>
      </div>
    </section>
  );
}
