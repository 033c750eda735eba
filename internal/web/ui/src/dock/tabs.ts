import { useEffect, useRef, useState } from "preact/hooks";
import { post } from "../api";
import { complain } from "../overlays";
import { viewable } from "../sessions";
import { keep, recall } from "../storage";
import type { Session } from "../types";

// More ended tabs than this, and the oldest that nobody looks at make room.
const mostEnded = 8;

interface State {
  /** Each as it was last listed. */
  list: Session[];
  /** The tabs that the user has picked, latest last. No other ever gets the keyboard. */
  picked: string[];
  hidden?: boolean;
  /** Counts the times that the user asked for the keyboard to go to the terminal. */
  focus: number;
}

const without = (state: State, list: Session[], ids: string[]): State => ({
  ...state,
  list: list.filter((s) => !ids.includes(s.id)),
  picked: state.picked.filter((id) => !ids.includes(id)),
});

export type Tabs = ReturnType<typeof useTabs>;

/** Keeps the dock's tabs, also over a reload. Only start, which takes a click or a key, ever starts anything. */
export function useTabs(workspace: string, sessions: Session[] | undefined, refresh: () => void) {
  const key = `tabs.${workspace}`;
  const [state, setState] = useState(() => recall<State>("sessionStorage", key, { list: [], picked: [], focus: 0 }));
  const [starting, setStarting] = useState(false);
  const seen = useRef<Set<string>>();
  useEffect(() => keep("sessionStorage", key, state), [key, state]);

  function show(session: Session, focus = true) {
    seen.current?.add(session.id);
    setState((now) => ({
      list: now.list.some((s) => s.id === session.id) ? now.list : [...now.list, session],
      picked: [...now.picked.filter((id) => id !== session.id), session.id],
      focus: now.focus + Number(focus),
    }));
  }

  // What others open becomes a tab, and takes neither the dock nor the keyboard.
  useEffect(() => {
    if (!sessions) return;
    const known = seen.current;
    const fresh = sessions.filter((s) => viewable(s) && (known ? !known.has(s.id) : s.state === "running"));
    seen.current = new Set([...(known ?? []), ...sessions.map((s) => s.id)]);
    setState((now) => {
      const all = [...now.list, ...fresh.filter((s) => !now.list.some((tab) => tab.id === s.id))];
      const list = all.map((tab) => sessions.find((s) => s.id === tab.id) ?? tab);
      const surplus = list.filter((s) => s.state === "ended" && s.id !== now.picked.at(-1)).slice(0, -mostEnded);
      return without(
        now,
        list,
        surplus.map((s) => s.id),
      );
    });
    // Other pages link to a session by its ID.
    const id = location.hash.slice(1);
    if (/^[a-z0-9]{1,32}$/.test(id)) {
      history.replaceState(null, "", location.pathname);
      const unlisted: Session = { id, workspace, user: "", kind: "terminal", name: "", state: "ended", started: "", expires: null };
      const linked = sessions.find((s) => s.id === id) ?? unlisted;
      if (viewable(linked)) show(linked);
    }
  }, [sessions]);

  async function start() {
    if (starting) return;
    setStarting(true);
    await post<Session>("/sessions", { workspace, kind: "terminal" }).then(show, complain);
    setStarting(false);
    refresh();
  }

  const remove = (id: string) => setState((now) => ({ ...without(now, now.list, [id]), focus: now.focus + 1 }));
  const toggle = () => setState((now) => ({ ...now, hidden: !now.hidden, focus: now.focus + 1 }));
  const runs = (id: string) => sessions?.some((s) => s.id === id && s.state === "running") ?? false;

  return { ...state, active: state.picked.at(-1), starting, show, start, remove, toggle, runs, refresh };
}
