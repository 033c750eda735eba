import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, contact } from "./api";

export interface Polled<T> {
  data?: T;
  /** A refusal. While the server is away, the last data stays instead. */
  error?: ApiError;
  refresh(): void;
}

const hiddenInterval = 10_000;

/** Asks once, or with an interval every so often. Out of sight it asks seldom, and not at all for what is seldom asked anyway. A change of key starts afresh. */
export function usePoll<T>(load: () => Promise<T>, interval = 0, key = ""): Polled<T> {
  const [state, setState] = useState<{ data?: T; error?: ApiError; key?: string }>({});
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
        if (turn === latest) setState({ data, key });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.passing) delay = 1500;
        else if (turn === latest) setState({ error, key });
      }
      if (turn !== latest || contact.value === "signed-out" || !delay || (document.hidden && delay > hiddenInterval)) return;
      timer = setTimeout(ask, document.hidden ? hiddenInterval : delay);
    };
    const onVisible = () => document.hidden || !interval || ask();
    refresh.current = ask;
    document.addEventListener("visibilitychange", onVisible);
    ask();
    return () => {
      latest++;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", onVisible);
    };
  }, [interval, key]);
  return { ...(state.key === key && state), refresh: () => refresh.current() };
}

/** Refreshes what was polled whenever a sign of change does, except at first. */
export function useRefresh({ refresh }: Polled<unknown>, sign: unknown) {
  const seen = useRef(sign);
  useEffect(() => {
    if (seen.current !== undefined && seen.current !== sign) refresh();
    seen.current = sign;
  }, [sign]);
}
