import { useEffect, useRef, useState } from "preact/hooks";
import { post } from "../api";
import { complain } from "../overlays";
import { user, workspace } from "../page";
import { viewable } from "../sessions";
import { keep, recall } from "../storage";
import type { Session } from "../types";

// More ended tabs than this, and the oldest that the user has never picked make room.
const mostEnded = 8;

/** A session as it was last listed. A new terminal has a tab before it has an ID, and keeps that key. */
export type Tab = Session & { key?: string };

export const isStarting = (tab: Tab) => tab.id === tab.key;

const standIn = (id: string, state: Session["state"]): Tab => ({
  id,
  workspace,
  user: "",
  kind: "terminal",
  name: "",
  state,
  started: "",
  expires: null,
});

interface State {
  list: Tab[];
  /** The tabs that the user has picked, latest last. No other ever gets the keyboard. */
  picked: string[];
  hidden?: boolean;
  /** Counts the times that the user asked for the keyboard to go to the terminal. */
  focus: number;
}

const without = (state: State, list: Tab[], ids: string[]): State => ({
  ...state,
  list: list.filter((s) => !ids.includes(s.id)),
  picked: state.picked.filter((id) => !ids.includes(id)),
});

export type Tabs = ReturnType<typeof useTabs>;

/** Keeps the dock's tabs, also over a reload. Only start, which takes a click or a key, ever starts anything. */
export function useTabs(sessions: Session[] | undefined, refresh: () => void) {
  const key = `tabs.${user}.${workspace}`;
  const [state, setState] = useState(() => recall<State>("sessionStorage", key, { list: [], picked: [], focus: 0 }));
  const seen = useRef<Set<string>>();
  useEffect(
    () =>
      keep(
        "sessionStorage",
        key,
        without(
          state,
          state.list,
          state.list.filter(isStarting).map((tab) => tab.id),
        ),
      ),
    [key, state],
  );

  function show(session: Tab) {
    seen.current?.add(session.id);
    setState((now) => ({
      list: now.list.some((s) => s.id === session.id) ? now.list : [...now.list, session],
      picked: [...now.picked.filter((id) => id !== session.id), session.id],
      focus: now.focus + 1,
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
      const list = all.map((tab) => ({ ...tab, ...sessions.find((s) => s.id === tab.id) }));
      const surplus = list.filter((s) => s.state === "ended" && !now.picked.includes(s.id)).slice(0, -mostEnded);
      return without(
        now,
        list,
        surplus.map((s) => s.id),
      );
    });
  }, [sessions]);

  // Other pages link to a session by its ID.
  useEffect(() => {
    if (!sessions) return;
    const id = location.hash.slice(1);
    if (/^[a-z0-9]{1,32}$/.test(id)) {
      history.replaceState(null, "", location.pathname);
      const linked = sessions.find((s) => s.id === id) ?? standIn(id, "ended");
      if (viewable(linked)) show(linked);
    }
  }, [sessions]);
  useEffect(() => {
    addEventListener("hashchange", refresh);
    return () => removeEventListener("hashchange", refresh);
  }, []);

  // The tab takes the keyboard at once, or what is typed meanwhile would go to the last terminal.
  async function start() {
    const early = `new-${performance.now()}`;
    show({ ...standIn(early, "running"), key: early, name: "shell", user });
    try {
      const session = await post<Session>("/sessions", { workspace, kind: "terminal" });
      seen.current?.add(session.id);
      setState((now) => ({
        ...now,
        list: now.list.filter((tab) => tab.id !== session.id).map((tab) => (tab.id === early ? { ...session, key: early } : tab)),
        picked: now.picked.map((id) => (id === early ? session.id : id)),
      }));
    } catch (error) {
      complain(error as Error);
      setState((now) => without(now, now.list, [early])); // the keyboard goes to no other
    }
    refresh();
  }

  /** Keeps how a session ended, which the server forgets after a while. */
  const noteEnd = (ended: Session) =>
    setState((now) => ({ ...now, list: now.list.map((tab) => (tab.id === ended.id ? { ...tab, ...ended } : tab)) }));
  const remove = (id: string) => setState((now) => ({ ...without(now, now.list, [id]), focus: now.focus + 1 }));
  const toggle = () => setState((now) => ({ ...now, hidden: !now.hidden, focus: now.focus + 1 }));
  const runs = (id: string) => sessions?.some((s) => s.id === id && s.state === "running") ?? false;

  return { ...state, active: state.picked.at(-1), show, start, noteEnd, remove, toggle, runs, refresh };
}
