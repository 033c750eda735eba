import { FitAddon } from "@xterm/addon-fit";
import type { Terminal } from "@xterm/xterm";
import { ApiError, get } from "../api";
import { Store } from "../store";
import type { Session } from "../types";
import { palette } from "./palette";
import { keptLines, loadFont, newScreen } from "./screen";
import { scrollByTouch, showCursor } from "./scroll";
import { overEvents, overSocket, type Sink, socketWorks, type Transport } from "./transport";

export interface PaneState {
  phase: "connecting" | "live" | "reconnecting" | "ended" | "gone";
  /** The session as it ended. */
  ended?: Session;
  skipped: number;
  /** Set once a log has more lines than the screen keeps. */
  trimmed?: boolean;
  notice?: string;
  /** What the program calls itself. */
  title?: string;
}

const noticeTime = 5000;
const mostRetryDelay = 3000;
const [firstProbeDelay, mostProbeDelay] = [2000, 60_000];
// A listed size that differs is someone else's, unless ours may still be on its way.
const resizeTime = 3000;

const sleep = (milliseconds: number) => new Promise((wake) => setTimeout(wake, milliseconds));

// A browser has six connections to a server. So only the last few panes that went out of sight keep their streams of events.
const unseen = new Set<Pane>();
const mostUnseen = 3;

/** One session on the screen. It stays connected until the session ends, or is gone, or the pane is disposed of. */
export class Pane {
  readonly state = new Store<PaneState>({ phase: "connecting", skipped: 0 });
  private readonly terminal: Terminal;
  private readonly fitter = new FitAddon();
  private readonly life = new AbortController();
  private readonly frame: HTMLElement;
  private id?: string;
  private transport?: Transport;
  /** Where the stream of events has got to, while the screen is drawn from that. */
  private cursor?: { next: number };
  private socketsBlocked = false;
  /** Set while it leaves the events for a WebSocket. Keys wait for that. */
  private switching = false;
  private visible = true;
  private wake = () => {};
  private oldWrites = 0;
  private typedEarly: Uint8Array[] = [];
  private resizedAt = 0;
  private following = false;

  constructor(
    private readonly element: HTMLElement,
    log: boolean,
  ) {
    this.frame = element.parentElement ?? element;
    this.terminal = newScreen(log);
    this.terminal.loadAddon(this.fitter);
    this.terminal.onData((keys) => this.type(new TextEncoder().encode(keys)));
    this.terminal.onBinary((keys) => this.type(Uint8Array.from(keys, (key) => key.charCodeAt(0))));
    this.terminal.onKey(() => {
      if (this.following) this.fit();
      if (this.state.value.skipped) this.update({ skipped: 0 });
    });
    this.terminal.onTitleChange((title) => this.update({ title: title.slice(0, 200) }));
    this.terminal.onWriteParsed(() => {
      if (this.following) showCursor(this.terminal, this.frame);
      if (log && !this.state.value.trimmed && this.terminal.buffer.normal.baseY >= keptLines) this.update({ trimmed: true });
    });
    this.open();
  }

  private open() {
    const { signal } = this.life;
    this.terminal.open(this.element);
    scrollByTouch(this.terminal, this.frame);
    const observer = new ResizeObserver(() => this.fit());
    observer.observe(this.element);
    signal.addEventListener("abort", () => observer.disconnect());
    addEventListener("themechange", () => Object.assign(this.terminal.options, { theme: palette() }), { signal });
    document.addEventListener("visibilitychange", () => this.show(this.visible), { signal });
  }

  /** Connects, once. What was typed before is sent first. */
  async join(id: string) {
    if (this.id) return;
    this.id = id;
    await loadFont(this.terminal);
    if (this.life.signal.aborted) return;
    this.fit();
    this.run();
  }

  focus() {
    this.terminal.focus();
  }

  readAloud(on: boolean) {
    this.terminal.options.screenReaderMode = on;
  }

  show(visible: boolean) {
    this.visible = visible;
    if (this.inSight()) {
      unseen.delete(this);
      this.wake();
    } else if (this.cursor && this.state.value.phase === "live") {
      unseen.add(this);
      for (const pane of [...unseen].slice(0, -mostUnseen)) {
        unseen.delete(pane);
        pane.transport?.close();
      }
    }
  }

  /** Takes on the size that another client has given the terminal, until the user types or resizes. */
  follow({ rows, cols }: Session) {
    const differs = rows !== this.terminal.rows || cols !== this.terminal.cols;
    if (rows && cols && differs && this.state.value.phase === "live" && Date.now() - this.resizedAt > resizeTime) {
      this.following = true;
      this.terminal.resize(cols, rows);
      requestAnimationFrame(() => showCursor(this.terminal, this.frame));
    }
  }

  dispose() {
    unseen.delete(this);
    this.life.abort();
    this.transport?.close();
    this.wake();
    this.terminal.dispose();
  }

  private inSight = () => this.visible && !document.hidden;

  private update(change: Partial<PaneState>) {
    this.state.set({ ...this.state.value, ...change });
  }

  private fit() {
    if (this.element.clientHeight === 0) return;
    const { rows, cols } = this.terminal;
    this.fitter.fit();
    if (rows !== this.terminal.rows || cols !== this.terminal.cols) this.claimSize();
  }

  private claimSize() {
    this.following = false;
    this.resizedAt = Date.now();
    if (this.state.value.phase === "live" && !this.terminal.options.disableStdin)
      this.transport?.resize(this.terminal.rows, this.terminal.cols);
  }

  // Keys typed while the connection is down are dropped: later they might meet another program.
  private type(keys: Uint8Array) {
    const { phase } = this.state.value;
    if (this.oldWrites > 0) return;
    if (phase === "live") this.transport?.type(keys);
    else if (phase === "connecting") this.typedEarly.push(keys);
  }

  private async run() {
    for (let delay = 0; !this.life.signal.aborted; await sleep(delay)) {
      if (this.cursor && !this.inSight() && !unseen.has(this)) {
        await new Promise<void>((wake) => {
          this.wake = wake;
        });
        continue;
      }
      let ended: Session | undefined;
      try {
        ended = await this.connect(await get<Session>(`/sessions/${this.id}`));
      } catch (error) {
        if (!(error instanceof ApiError && error.passing)) return this.finish("gone");
      }
      if (ended) return this.finish("ended", ended);
      const switching = this.switching;
      this.switching = false;
      delay = switching ? 0 : this.state.value.phase === "live" ? 100 : Math.min(2 * delay + 200, mostRetryDelay);
      this.update({ phase: switching ? "connecting" : "reconnecting" });
    }
  }

  private finish(phase: "ended" | "gone", ended?: Session) {
    if (this.life.signal.aborted) return;
    this.terminal.options.disableStdin = true;
    this.terminal.write("\x1b[?25l");
    this.update({ phase, ended });
  }

  /** Returns when the connection is over, with the session if that has ended. */
  private async connect(session: Session): Promise<Session | undefined> {
    const interactive = session.kind === "terminal" && session.state === "running";
    let reached = false;
    this.terminal.options.disableStdin = !interactive;
    if (interactive && !this.socketsBlocked && !this.life.signal.aborted) {
      const sink = this.sink(() => {
        reached = true;
        this.startAfresh(undefined);
      });
      this.transport = overSocket(session.id, this.terminal.rows, this.terminal.cols, sink);
      const ended = await this.transport.done;
      if (reached) return ended;
    }
    if (this.life.signal.aborted) return;
    const cursor = this.cursor ?? { next: 0 };
    const sink = this.sink(() => {
      reached = true;
      if (interactive && !this.socketsBlocked) this.awaitSockets();
      if (!this.cursor) this.startAfresh(cursor);
    });
    this.transport = overEvents(session, cursor, interactive, sink);
    const ended = await this.transport.done;
    if (ended || reached || session.state !== "ended") return ended;
    // What has ended may have no output left to give. But a daemon that is stopping lists what it leaves as ended, so ask again.
    await sleep(mostRetryDelay / 3);
    const again = await get<Session>(`/sessions/${session.id}`);
    return again.state === "ended" ? again : undefined;
  }

  /** Stays with the events until a WebSocket gets through. */
  private async awaitSockets() {
    this.socketsBlocked = true;
    for (let delay = firstProbeDelay; this.socketsBlocked; delay = Math.min(2 * delay, mostProbeDelay)) {
      await sleep(delay);
      if (this.life.signal.aborted || this.terminal.options.disableStdin) return;
      this.socketsBlocked = !(await socketWorks());
    }
    this.switching = this.state.value.phase === "live";
    if (this.switching) this.transport?.close();
  }

  private startAfresh(cursor: Pane["cursor"]) {
    this.cursor = cursor;
    this.terminal.write("\x1bc"); // a reset that waits its turn behind the last connection's output
    this.update({ skipped: 0 });
  }

  private sink(opened: () => void): Sink {
    return {
      opened: () => {
        opened();
        this.update({ phase: "live" });
        this.claimSize();
        for (const keys of this.typedEarly.splice(0)) this.type(keys);
      },
      write: (output, old, drawn) => {
        if (this.life.signal.aborted) return drawn();
        this.oldWrites += Number(old);
        this.terminal.write(output, () => {
          this.oldWrites -= Number(old);
          drawn();
        });
      },
      notice: (notice) => {
        this.update({ notice });
        setTimeout(() => this.state.value.notice === notice && this.update({ notice: undefined }), noticeTime);
      },
      skipped: (bytes) => this.update({ skipped: this.state.value.skipped + bytes }),
    };
  }
}
