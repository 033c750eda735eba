import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Pane, type PaneState } from "./pane";
import { isStarting, type Tab } from "./tabs";

interface Props {
  session: Tab;
  shown: boolean;
  /** A change asks for the keyboard. */
  focus: number;
  readAloud: boolean;
  changed(state: PaneState): void;
}

/** Puts a Pane in the page. It connects when it is first shown, so a tab that nobody opens joins nothing. */
export function Panel({ session, shown, focus, readAloud, changed }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const pane = useRef<Pane>();
  const asked = useRef<number>();
  useLayoutEffect(() => {
    if (shown && !pane.current && element.current) {
      pane.current = new Pane(element.current, session.kind !== "terminal");
      pane.current.state.subscribe(changed);
    }
    if (!isStarting(session)) pane.current?.join(session.id);
    pane.current?.show(shown);
    pane.current?.readAloud(readAloud);
    if (shown && asked.current !== focus) pane.current?.focus();
    asked.current = focus;
  }, [shown, focus, readAloud, session.id]);
  useEffect(() => pane.current?.follow(session), [session]);
  useEffect(() => () => pane.current?.dispose(), []);
  return (
    <div class="panel" role="tabpanel" id={`panel-${session.id}`} aria-labelledby={`tab-${session.id}`} hidden={!shown}>
      <div ref={element} />
    </div>
  );
}
