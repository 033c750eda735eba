import { useRef, useState } from "preact/hooks";

/** Runs one change at a time, and keeps its failure for the page to show. */
export function useAction() {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const running = useRef(false);
  async function run(change: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    const error = await change().then(
      () => undefined,
      (failure: Error) => failure,
    );
    running.current = false;
    setState({ error });
  }
  return { ...state, run };
}
