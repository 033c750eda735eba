import type { ComponentChildren } from "preact";
import { person, sentence, span, type Tone } from "./format";
import { Icon, type IconName } from "./icons";

type Children = { children?: ComponentChildren };

export const Pill = ({ of: [text, tone] }: { of: [string, Tone] }) => <span class={`pill ${tone}`}>{text}</span>;

export function User({ name }: { name: string }) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  return (
    <span class="user">
      <span class="avatar" style={{ "--hue": hue }} data-letter={person(name).charAt(0)} aria-hidden="true" />
      <span>{person(name)}</span>
    </span>
  );
}

const Time = ({ at, children }: { at: string } & Children) => (
  <time dateTime={at} title={new Date(at).toLocaleString()}>
    {children}
  </time>
);

export const Age = ({ of }: { of: string }) => <Time at={of}>{span(Date.now() - Date.parse(of))}</Time>;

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
