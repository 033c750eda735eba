import { ApiError, post, url } from "../api";
import type { Reading, Session } from "../types";

/** Where a transport puts what comes. */
export interface Sink {
  opened(): void;
  /** old marks output from before the connection, whose questions must not be answered again. */
  write(output: string | Uint8Array, old: boolean, drawn: () => void): void;
  notice(text: string): void;
  skipped(bytes: number): void;
}

/** One connection to a session. */
export interface Transport {
  /** Settles when the connection is over, with the session if that has ended. */
  done: Promise<Session | undefined>;
  type(keys: Uint8Array): void;
  resize(rows: number, cols: number): void;
  close(): void;
}

// A proxy that blocks WebSockets may leave the handshake hanging.
const handshakePatience = 4000;
const mostKeys = 32 << 10;
// The output that may wait to be drawn before a stream pauses.
const mostUndrawn = 1 << 20;

const connect = (address: string) => new WebSocket(location.origin.replace("http", "ws") + address);

/** Tries a WebSocket that joins no terminal. */
export function socketWorks(): Promise<boolean> {
  const socket = connect(url("/socket"));
  return new Promise<boolean>((settle) => {
    socket.onopen = () => settle(true);
    socket.onclose = () => settle(false);
    setTimeout(() => settle(false), handshakePatience);
  }).finally(() => socket.close());
}

export function overSocket(id: string, rows: number, cols: number, sink: Sink): Transport {
  const socket = connect(url(`/sessions/${id}/attach`, { rows, cols, ack: true }));
  const send = (data: string | Uint8Array) => socket.readyState === WebSocket.OPEN && socket.send(data);
  const handshake = setTimeout(() => socket.close(), handshakePatience);
  let ended: Session | undefined;
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    clearTimeout(handshake);
    sink.opened();
  };
  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) {
      sink.write(new Uint8Array(data), false, () => send(JSON.stringify({ type: "ack", bytes: data.byteLength })));
      return;
    }
    const message = JSON.parse(data);
    if (message.type === "end") ended = message.session;
    else if (message.type === "skipped") sink.skipped(message.bytes);
    else sink.notice(message.text);
  };
  return {
    done: new Promise((settle) => socket.addEventListener("close", () => settle(ended))),
    type(keys) {
      for (let at = 0; at < keys.length; at += mostKeys) send(keys.subarray(at, at + mostKeys));
    },
    resize: (rows, cols) => send(JSON.stringify({ type: "resize", rows, cols })),
    close: () => socket.close(),
  };
}

/** Follows the kept output from cursor.next on, and moves that along. Keys go by requests of their own. */
export function overEvents(session: Session, cursor: { next: number }, attach: boolean, sink: Sink): Transport {
  const path = `/sessions/${session.id}`;
  const source = new EventSource(url(`${path}/output`, { since: cursor.next, attach }));
  let settle: (ended?: Session) => void;
  let finish: (() => void) | undefined;
  let undrawn = 0;
  const close = (ended?: Session) => {
    source.close();
    finish ??= () => queue.then(() => settle(ended)); // keys that are on their way come before any of the next connection
    if (undrawn === 0) finish();
  };
  source.onopen = () => sink.opened();
  source.onerror = () => close();
  source.addEventListener("end", ({ data }) => close(JSON.parse(data)));
  source.onmessage = ({ data }) => {
    const { text, next, skipped, notes }: Reading = JSON.parse(data);
    const old = cursor.next < (session.printed ?? 0);
    cursor.next = next;
    if (skipped) sink.skipped(skipped);
    for (const note of old ? [] : (notes ?? [])) sink.notice(note.text);
    undrawn += text.length;
    sink.write(text, old, () => {
      undrawn -= text.length;
      if (undrawn === 0) finish?.();
    });
    if (undrawn > mostUndrawn) close();
  };

  // One request at a time keeps keys and sizes in order. Keys that come meanwhile go together.
  let queue = Promise.resolve();
  let unsent = "";
  const enqueue = (send: () => Promise<unknown> | undefined) => {
    queue = queue
      .then(send)
      .then(undefined, (error) => sink.notice(error instanceof ApiError ? error.message : "keys were lost")) as Promise<void>;
  };
  const flush = () => {
    const data = btoa(unsent);
    unsent = "";
    return data ? post(`${path}/write`, { data }) : undefined;
  };
  return {
    done: new Promise((resolve) => {
      settle = resolve;
    }),
    type(keys) {
      for (const key of keys) unsent += String.fromCharCode(key);
      enqueue(flush);
    },
    resize: (rows, cols) => enqueue(() => post(`${path}/resize`, { rows, cols })),
    close: () => close(),
  };
}
