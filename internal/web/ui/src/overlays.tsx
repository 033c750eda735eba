import { useLayoutEffect, useRef } from "preact/hooks";
import { Store, useStore } from "./store";
import { Message } from "./widgets";

interface Question {
  title: string;
  text: string;
  action: string;
}

const question = new Store<(Question & { settle(yes: boolean): void }) | undefined>(undefined);
const toast = new Store<{ text: string; bad: boolean } | undefined>(undefined);

export const ask = (asked: Question) => new Promise<boolean>((settle) => question.set({ ...asked, settle }));

export function say(text: string, bad = false) {
  const shown = { text, bad };
  toast.set(shown);
  setTimeout(() => toast.value === shown && toast.set(undefined), bad ? 10_000 : 4000);
}

export const complain = (error: Error) => say(error.message, true);

export function Overlays() {
  const [asked, said] = [useStore(question), useStore(toast)];
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => asked && dialog.current?.showModal(), [asked]);
  const closed = () => {
    asked?.settle(dialog.current?.returnValue === "yes");
    question.set(undefined);
  };
  return (
    <>
      {asked && (
        <dialog ref={dialog} onClose={closed} aria-labelledby="question" aria-describedby="question-text">
          <h2 id="question">{asked.title}</h2>
          <p id="question-text">{asked.text}</p>
          <div class="actions">
            <button type="button" class="button" onClick={() => dialog.current?.close()}>
              Cancel
            </button>
            <button type="button" class="button danger" onClick={() => dialog.current?.close("yes")}>
              {asked.action}
            </button>
          </div>
        </dialog>
      )}
      <div class="toasts" role="status">
        {said && (
          <p class={said.bad ? "toast bad" : "toast"}>
            <Message text={said.text} />
          </p>
        )}
      </div>
    </>
  );
}
