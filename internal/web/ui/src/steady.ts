// A control that has just appeared, moved or changed may be under a finger that was meant for something else.
// So it takes no tap until it has been still for a moment. This holds for every button and tab that acts, on every page.

const controls = "button.button, button.tool, [role=tab]";
const settling = 750;
/** In pixels. Less cannot put one control in the place of another. */
const slack = 8;

interface Look {
  /** What it says, and what it acts on. */
  meaning: string;
  left: number;
  top: number;
  /** The sums over its ancestors. */
  scrolled: number;
  extent: number;
}

const looks = new WeakMap<Element, Look>();
const timers = new WeakMap<Element, number>();

function lookAt(control: HTMLElement): Look {
  const { left, top } = control.getBoundingClientRect();
  const look = { meaning: [control.textContent, control.ariaLabel, control.dataset.subject].join(), left, top, scrolled: 0, extent: 0 };
  for (let parent = control.parentElement; parent; parent = parent.parentElement) {
    look.left += parent.scrollLeft;
    look.scrolled += parent.scrollTop;
    look.extent += parent.scrollHeight;
  }
  return look;
}

// The user's own scrolling is no move. A page that gets shorter scrolls by itself, and that is one.
function differs(was: Look, now: Look): boolean {
  const far = (a: number, b: number) => Math.abs(a - b) > slack;
  const slid = far(was.top, now.top) && (far(was.top + was.scrolled, now.top + now.scrolled) || was.extent !== now.extent);
  return slid || far(was.left, now.left) || was.meaning !== now.meaning;
}

function unsettle(control: Element) {
  control.setAttribute("aria-disabled", "true");
  clearTimeout(timers.get(control));
  const settle = () => control.removeAttribute("aria-disabled");
  timers.set(control, setTimeout(settle, settling));
}

function survey() {
  const all = [...document.querySelectorAll<HTMLElement>(controls)].map((control) => [control, lookAt(control)] as const);
  for (const [control, now] of all) {
    const was = looks.get(control);
    looks.set(control, now);
    if (!was || differs(was, now)) unsettle(control);
  }
}

const unsettledTarget = ({ target }: Event) => (target as Element).closest?.(`:is(${controls})[aria-disabled]`);

export function steadyControls() {
  const inTerminal = ({ target }: MutationRecord) => (target instanceof Element ? target : target.parentElement)?.closest(".xterm");
  const watched = { subtree: true, childList: true, characterData: true, attributeFilter: ["hidden", "open", "class", "data-subject"] };
  new MutationObserver((changes) => changes.every(inTerminal) || survey()).observe(document.body, watched);
  new ResizeObserver(survey).observe(document.body);
  // Taps that go on in a row never get through.
  const press = (event: Event) => {
    const control = unsettledTarget(event);
    if (control) unsettle(control);
  };
  // The keyboard stays with its control wherever that goes.
  const click = (event: MouseEvent) => {
    if (!unsettledTarget(event) || (event.isTrusted && event.detail === 0)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("pointerdown", press, true);
  addEventListener("click", click, true);
}
