const [least, most, step] = [15, 92, 5];

/** The dock's top edge, which a pointer or the arrow keys move. height is in percent of the page. */
export function Grip({ height, resize }: { height: number; resize(height: number): void }) {
  const set = (wanted: number) => resize(Math.min(most, Math.max(least, wanted)));
  function drag(event: PointerEvent) {
    const grip = event.currentTarget as HTMLElement;
    const page = grip.closest("main")?.getBoundingClientRect();
    if (page && grip.hasPointerCapture(event.pointerId)) set((100 * (page.bottom - event.clientY)) / page.height);
  }
  function press(event: KeyboardEvent) {
    const wanted = { ArrowUp: height + step, ArrowDown: height - step, Home: least, End: most }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    set(wanted);
  }
  return (
    <hr
      class="grip"
      tabIndex={0}
      aria-label="Height of the dock"
      aria-valuenow={Math.round(height)}
      aria-valuemin={least}
      aria-valuemax={most}
      onPointerDown={(event) => {
        event.preventDefault(); // the terminal keeps the keyboard
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={drag}
      onKeyDown={press}
    />
  );
}
