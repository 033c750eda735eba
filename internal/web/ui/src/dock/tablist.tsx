import { useEffect, useRef, useState } from "preact/hooks";
import { printable, title } from "../format";
import { Icon } from "../icons";
import type { PaneState } from "./pane";
import type { Tabs } from "./tabs";

/** Reaches the tabs that do not fit. It is the system's own list, which a finger can scroll. */
const AllTabs = ({ tabs }: { tabs: Tabs }) => (
  <span class="tool all-tabs" title="All tabs">
    {tabs.list.length}
    <Icon name="down" />
    <select
      aria-label="All tabs"
      value={tabs.active ?? ""}
      onChange={({ currentTarget }) => tabs.list.filter((s) => s.id === currentTarget.value).forEach(tabs.show)}
    >
      {tabs.list.map((s) => (
        <option key={s.id} value={s.id}>
          {title(s)} · {s.user}
          {tabs.runs(s.id) ? "" : " · ended"}
        </option>
      ))}
    </select>
  </span>
);

export function TabList({ tabs, panes }: { tabs: Tabs; panes: Record<string, PaneState> }) {
  const list = useRef<HTMLDivElement>(null);
  const [overflows, setOverflows] = useState(false);
  useEffect(() => {
    const observer = new ResizeObserver(() => {
      setOverflows(!!list.current && list.current.scrollWidth > list.current.clientWidth);
      list.current?.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    });
    if (list.current) observer.observe(list.current);
    return () => observer.disconnect();
  }, [tabs.active, tabs.list.length]);
  const wheel = (event: WheelEvent) => list.current?.scrollBy(event.deltaY, 0);
  // The arrows only move the focus, since showing a terminal joins it.
  function press(event: KeyboardEvent) {
    const all = [...(list.current?.children ?? [])] as HTMLElement[];
    const at = all.indexOf(event.target as HTMLElement);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    all.at(to % all.length)?.focus();
  }
  return (
    <>
      <div class="tabs" role="tablist" aria-label="Terminals and tasks" ref={list} onKeyDown={press} onWheel={wheel}>
        {tabs.list.map((s, i) => (
          <button
            key={s.key ?? s.id}
            type="button"
            role="tab"
            id={`tab-${s.id}`}
            class={tabs.runs(s.id) ? "" : "ended"}
            aria-selected={s.id === tabs.active}
            aria-controls={`panel-${s.id}`}
            tabIndex={s.id === tabs.active || (!tabs.active && i === 0) ? 0 : -1}
            title={printable(panes[s.key ?? s.id]?.title || `${s.kind} ${s.id}`)}
            onClick={() => tabs.show(s)}
          >
            <Icon name={s.kind} />
            <span class="clipped">{title(s)}</span> <span class="muted clipped">{s.user}</span>
          </button>
        ))}
      </div>
      {overflows && <AllTabs tabs={tabs} />}
    </>
  );
}
