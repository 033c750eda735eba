import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, contact } from "./api";

export interface Polled<T> {
  data?: T;
  /** A refusal. While the server is away, the last data stays instead. */
  error?: ApiError;
  refresh(): void;
}

/** Asks every so often, and seldom while the page is out of sight. A change of key starts afresh. */
export function usePoll<T>(load: () => Promise<T>, interval: number, key = ""): Polled<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError }>({});
  const refresh = useRef(() => {});
  useEffect(() => {
    let timer = 0;
    let latest = 0;
    const ask = async () => {
      clearTimeout(timer);
      const turn = ++latest;
      let delay = interval;
      try {
        const data = await load();
        if (turn === latest) setState({ data });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.passing) delay = 1500;
        else if (turn === latest) setState({ error });
      }
      if (turn === latest && contact.value !== "signed-out") timer = setTimeout(ask, document.hidden ? Math.max(delay, 10_000) : delay);
    };
    const onVisible = () => document.hidden || ask();
    refresh.current = ask;
    document.addEventListener("visibilitychange", onVisible);
    ask();
    return () => {
      latest++;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", onVisible);
    };
  }, [interval, key]);
  return { ...state, refresh: () => refresh.current() };
}
