import { useRef } from "preact/hooks";
import { useAction } from "../action";
import { ApiError, post } from "../api";
import { printable, workspacePage } from "../format";
import { Icon } from "../icons";
import { ask, complain, say } from "../overlays";
import { role } from "../page";
import type { Polled } from "../poll";
import type { InboxRequest } from "../types";
import { Age, Empty, Expiry, Failure, Heading, Message, Pill, User } from "../widgets";

const wishes = {
  approval: "wants to run, in",
  http: "wants to send, from",
  input: "needs input, in",
  network: "asks an operator for a host, in",
};

function Request({ request: r, settled }: { request: InboxRequest; settled(): void }) {
  const { busy, error, run } = useAction();
  const field = useRef<HTMLInputElement>(null);
  const reason = useRef<HTMLInputElement>(null);

  const act = (verb: string, body: object, done: string) =>
    run(async () => {
      try {
        const result = await post<{ used?: boolean } | null>(`/inbox/${r.id}/${verb}`, body);
        say(result?.used === false ? `${done}. It runs when ${r.user} sends it again` : done);
      } catch (failure) {
        if (!(failure instanceof ApiError && failure.status === 404)) throw failure;
        complain(failure); // someone else was first, and the card is about to go
      }
      document.querySelector("main")?.focus({ preventScroll: true });
      settled();
    });
  // The text stays until the card goes, so that another try sends the same.
  async function answer(event: SubmitEvent) {
    event.preventDefault();
    const text = field.current?.value ?? "";
    const empty = { title: "Send an empty answer?", text: "The program gets only Enter.", action: "Send it empty" };
    if (text || !r.hidden || (await ask(empty))) act("answer", { text }, "Answer sent");
  }
  const mayAnswer = r.kind !== "network" || role === "operator";
  const deny = (label: string, done: string) => (
    <button type="button" class="button risky" onClick={() => act("deny", { reason: reason.current?.value ?? "" }, done)}>
      {label}
    </button>
  );

  return (
    <li class="card request" aria-busy={busy}>
      <div class="row">
        <h2>
          <User name={r.user} />
          {r.program && <span class="muted">through {printable(r.program)}</span>}
          <span class="muted">{wishes[r.kind]}</span>
          <a href={workspacePage(r.workspace, r.session)}>{r.workspace}</a>
        </h2>
        <span class="muted when">
          <Age of={r.created} /> ago
        </span>
      </div>
      {r.kind !== "input" ? (
        <>
          <pre class="subject">{printable(r.command ?? "")}</pre>
          <p class="why">
            {r.family && <Pill of={[r.family, "warn"]} />}
            <Message text={r.reason} />
          </p>
          <p class="muted">
            {r.directory && (
              <>
                In <code>{printable(r.directory)}</code>.{" "}
              </>
            )}
            {r.credential && (
              <>
                With the credential <code>{r.credential}</code>.{" "}
              </>
            )}
            Expires <Expiry at={r.expires} />.{" "}
            {r.remember ? (
              <>
                Remembering allows <code>{printable(r.remember.join("; "))}</code> from now on.
              </>
            ) : r.kind === "network" ? (
              mayAnswer ? (
                "Once approved, the host stays allowed."
              ) : (
                "Only an operator can answer this."
              )
            ) : (
              "It can be approved only once."
            )}
          </p>
          <div class="actions" hidden={!mayAnswer}>
            <button type="button" class="button primary" onClick={() => act("approve", {}, "Approved")}>
              <Icon name="check" />
              Approve
            </button>
            {deny("Deny", "Denied")}
            {r.remember && (
              <button type="button" class="button" onClick={() => act("approve", { remember: true }, "Approved and remembered")}>
                Approve and remember
              </button>
            )}
          </div>
        </>
      ) : (
        <form onSubmit={answer}>
          <label class="subject" for={r.id}>
            {printable(r.prompt ?? "")}
          </label>
          <p class="muted">
            {r.hidden && <Icon name="lock" />}
            {r.hidden
              ? " Hidden: berth types it into the terminal, and neither shows nor keeps it."
              : "Everyone in the terminal sees this."}
          </p>
          <div class="actions">
            <input
              id={r.id}
              ref={field}
              type={r.hidden ? "password" : "text"}
              placeholder="Your answer"
              autocomplete="off"
              autocapitalize="off"
              spellcheck={false}
            />
            <button type="submit" class="button primary">
              Answer
            </button>
            {deny("Reject", "Rejected")}
          </div>
        </form>
      )}
      <div class="actions" hidden={!mayAnswer}>
        <input
          ref={reason}
          type="text"
          aria-label="Why you refuse"
          placeholder="If you refuse, tell the agent why (optional)"
          autocomplete="off"
        />
      </div>
      <Failure error={error} />
    </li>
  );
}

export const Inbox = ({ inbox }: { inbox: Polled<InboxRequest[]> }) => (
  <main class="page narrow" tabIndex={-1}>
    <Heading title="Inbox" lead="Commands and prompts that wait for a person." />
    <Failure error={inbox.error} />
    {inbox.data?.length === 0 && (
      <Empty icon="check" title="Nothing waits for you">
        When an agent needs approval or an answer, it shows up here.
      </Empty>
    )}
    <ul class="stack">
      {inbox.data?.map((request) => (
        <Request key={request.id} request={request} settled={inbox.refresh} />
      ))}
    </ul>
  </main>
);
