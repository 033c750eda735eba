import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { sentence, span, stamp, type Tone } from "./format";
import { Icon, type IconName } from "./icons";

type Children = { children?: ComponentChildren };

export const Pill = ({ of: [text, tone] }: { of: [string, Tone] }) => <span class={`pill ${tone}`}>{text}</span>;

export function User({ name }: { name: string }) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  return (
    <span class="user" title={name}>
      <span class="avatar" style={{ "--hue": hue }} data-letter={name.charAt(0)} aria-hidden="true" />
      <span class="clipped">{name}</span>
    </span>
  );
}

const Time = ({ at, children }: { at: string } & Children) => (
  <time dateTime={at} title={new Date(at).toLocaleString()}>
    {children}
  </time>
);

export const Age = ({ of }: { of: string }) => <Time at={of}>{span(Date.now() - Date.parse(of))}</Time>;

export const Stamp = ({ at }: { at: string }) => <Time at={at}>{stamp(at)}</Time>;

export const Expiry = ({ at }: { at: string | null }) => (at ? <Time at={at}>in {span(Date.parse(at) - Date.now())}</Time> : "never");

export const Heading = ({ title, lead, children }: { title: string; lead: string } & Children) => (
  <div class="heading">
    <div>
      <h1>{title}</h1>
      <p>{lead}</p>
    </div>
    {children}
  </div>
);

export const Empty = ({ icon, title, children }: { icon: IconName; title: string } & Children) => (
  <div class="empty">
    <span class="emblem">
      <Icon name={icon} />
    </span>
    <h2>{title}</h2>
    <p>{children}</p>
  </div>
);

/** Shows one of berth's messages, with its `commands` as code. */
export const Message = ({ text }: { text: string }) => (
  <span class="sentence">
    {sentence(text)
      .split("`")
      .map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}
  </span>
);

export const Failure = ({ error }: { error?: Error }) =>
  error ? (
    <p class="failure" role="alert">
      <Message text={error.message} />
    </p>
  ) : null;

export const Field = ({ label, hint, ...input }: { label: string; hint?: string } & InputHTMLAttributes<HTMLInputElement>) => (
  <label class="field">
    {label}
    <input autocomplete="off" autocapitalize="off" spellcheck={false} {...input} />
    {hint && <span class="muted">{hint}</span>}
  </label>
);

/** The attributes of a field for the name of a workspace or a user. */
export const nameField = { required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]{0,62}", title: "Letters, digits, - and _" };

/** One of a few choices, all of them in sight. */
export function Choice<T>({ label, value, choices, choose }: { label: string; value: T; choices: [T, string][]; choose(value: T): void }) {
  return (
    <fieldset class="segments" aria-label={label}>
      {choices.map(([choice, text]) => (
        <button key={text} type="button" aria-pressed={choice === value} onClick={() => choose(choice)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** A card with a title, and beside that perhaps a control. */
export const Section = ({ title, control, children }: { title: string; control?: ComponentChildren } & Children) => (
  <section class="card section" aria-label={title}>
    <div class="row">
      <h2>{title}</h2>
      {control}
    </div>
    {children}
  </section>
);

/** A small button in a row of a list. subject tells it from those of the other rows. */
export const RowButton = ({ verb, subject, risky, act }: { verb: string; subject: string; risky?: boolean; act(): unknown }) => (
  <button type="button" class={risky ? "button small risky" : "button small"} aria-label={`${verb} ${subject}`} onClick={act}>
    {verb}
  </button>
);

/** Says why a section has nothing to show. */
export const Quiet = ({ error, children }: { error?: Error } & Children) =>
  error || children ? <p class="quiet">{error ? <Message text={error.message} /> : children}</p> : null;
