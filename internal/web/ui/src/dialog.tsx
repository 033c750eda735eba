import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "./action";
import { Failure } from "./widgets";

/** Returns what a field of the form holds, without the space around it. */
export type Fields = (name: string) => string;

interface Props {
  title: string;
  /** The words on the button that goes ahead. Without them, the dialog can only be closed. */
  action?: string;
  danger?: boolean;
  wide?: boolean;
  /** The dialog closes once this has succeeded, unless it returns false. If it fails, what was typed stays. */
  submit?(fields: Fields): Promise<unknown>;
  close(): void;
  children: ComponentChildren;
}

export function Dialog({ title, action, danger, wide, submit, close, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const { busy, error, run } = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  function send(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    run(async () => (await submit?.((name) => String(form.get(name) ?? "").trim())) === false || dialog.current?.close());
  }
  return (
    <dialog
      ref={dialog}
      class={wide ? "wide" : ""}
      onClose={close}
      onCancel={(event) => busy && event.preventDefault()}
      aria-labelledby={id}
    >
      <form onSubmit={send} aria-busy={busy}>
        <h2 id={id}>{title}</h2>
        {children}
        <Failure error={error} />
        <div class="actions">
          <button type="button" class="button" disabled={busy} onClick={() => dialog.current?.close()}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && (
            <button type="submit" class={danger ? "button danger" : "button primary"}>
              {busy ? "Working…" : action}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
