// A terminal that has another client's size can be taller than its frame. It then scrolls twice: in the frame, and in its own history.
import type { Terminal } from "@xterm/xterm";

const rowHeight = (terminal: Terminal) => (terminal.element?.querySelector(".xterm-screen")?.clientHeight ?? 0) / terminal.rows;

export function showCursor(terminal: Terminal, frame: HTMLElement) {
  const { cursorY, viewportY, baseY } = terminal.buffer.active;
  const [top, bottom] = [cursorY * rowHeight(terminal), (cursorY + 1) * rowHeight(terminal)];
  if (viewportY === baseY) frame.scrollTop = Math.min(top, Math.max(frame.scrollTop, bottom - frame.clientHeight));
}

// A full-screen program has no history. It gets what a wheel would give it.
function scrollRows(terminal: Terminal, rows: number, { clientX, clientY }: Touch) {
  if (terminal.buffer.active.type === "normal") return terminal.scrollLines(rows);
  const turn = { deltaY: Math.sign(rows), deltaMode: WheelEvent.DOM_DELTA_LINE, clientX, clientY, bubbles: true, cancelable: true };
  for (let i = 0; i < Math.abs(rows); i++) terminal.element?.dispatchEvent(new WheelEvent("wheel", turn));
}

/** Has a finger scroll the terminal, which xterm.js does not do. */
export function scrollByTouch(terminal: Terminal, frame: HTMLElement) {
  let [last, owed] = [0, 0];
  frame.addEventListener("touchstart", ({ touches }) => {
    [last, owed] = [touches[0]?.clientY ?? 0, 0];
  });
  frame.addEventListener("touchmove", ({ touches }) => {
    const finger = touches[0];
    if (!finger || touches.length > 1) return;
    const { viewportY, baseY } = terminal.buffer.active;
    const [distance, before] = [last - finger.clientY, frame.scrollTop];
    last = finger.clientY;
    if (distance < 0 || viewportY === baseY) frame.scrollTop += distance;
    owed += distance - (frame.scrollTop - before);
    const rows = Math.trunc(owed / rowHeight(terminal));
    owed -= rows * rowHeight(terminal);
    if (rows) scrollRows(terminal, rows, finger);
  });
}
