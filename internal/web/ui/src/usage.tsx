import { get } from "./api";
import { bytes } from "./format";
import { usePoll } from "./poll";
import { keep, recall } from "./storage";
import type { Workspace } from "./types";

const interval = 2000;
const kept = 45;

interface Sample {
  at: number;
  seconds: number;
  /** In cores. A first sample has nothing to compare with. */
  cpu?: number;
  memory: number;
}

export type Measured = Workspace & { samples: Sample[] };

// The server keeps no history, so the charts carry theirs from page to page.
let history = recall<[string, Sample[]][]>("sessionStorage", "usage", []);

function measure(w: Workspace): Measured {
  const at = Date.now();
  const earlier = (history.find(([name]) => name === w.name)?.[1] ?? []).filter((s) => at - s.at < 2 * kept * interval);
  const last = earlier.at(-1);
  if (w.state !== "running") return { ...w, samples: [] };
  if (last && at - last.at < interval / 2) return { ...w, samples: earlier };
  const cpu = last && Math.max(0, ((w.cpu_seconds - last.seconds) * 1000) / (at - last.at));
  return { ...w, samples: [...earlier, { at, seconds: w.cpu_seconds, cpu, memory: w.memory }].slice(-kept) };
}

export const useWorkspaces = () =>
  usePoll(async () => {
    const workspaces = (await get<Workspace[]>("/workspaces")).map(measure);
    history = workspaces.map((w) => [w.name, w.samples]);
    keep("sessionStorage", "usage", history);
    return workspaces;
  }, interval);

function Chart({ label, value, values, least }: { label: string; value: string; values: number[]; least: number }) {
  const top = Math.max(least, ...values) * 1.15;
  const points = values.length === 1 ? [...values, ...values] : values;
  const line = points.map((v, i) => `${((100 * i) / (points.length - 1)).toFixed(1)},${(31 - (30 * v) / top).toFixed(1)}`).join(" ");
  return (
    <div class={`chart ${label.toLowerCase()}`}>
      <span class="muted">{label}</span>
      <strong>{values.length ? value : "–"}</strong>
      <svg viewBox="0 0 100 32" preserveAspectRatio="none" aria-hidden="true">
        {line && <polygon points={`0,32 ${line} 100,32`} />}
        <polyline points={line} />
      </svg>
    </div>
  );
}

export function Charts({ of: { samples, memory } }: { of: Measured }) {
  const cpu = samples.flatMap((s) => s.cpu ?? []);
  return (
    <div class="charts">
      <Chart label="CPU" value={`${Math.round(100 * (cpu.at(-1) ?? 0))}%`} values={cpu} least={0.25} />
      <Chart label="Memory" value={bytes(memory)} values={samples.map((s) => s.memory)} least={32 << 20} />
    </div>
  );
}
