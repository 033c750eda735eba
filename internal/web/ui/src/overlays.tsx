import { Dialog } from "./dialog";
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

/** Makes a change if the user confirms it, and says whether it has. */
export async function confirmed(asked: Question, change: () => Promise<unknown>): Promise<boolean> {
  if (!(await ask(asked))) return false;
  try {
    await change();
    return true;
  } catch (error) {
    complain(error as Error);
    return false;
  }
}

export function Overlays() {
  const [asked, said] = [useStore(question), useStore(toast)];
  const closed = () => {
    asked?.settle(false);
    question.set(undefined);
  };
  return (
    <>
      {asked && (
        <Dialog title={asked.title} action={asked.action} danger submit={async () => asked.settle(true)} close={closed}>
          <p>{asked.text}</p>
        </Dialog>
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
