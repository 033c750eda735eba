const circle = (x: number, y: number, r: number) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const paths = {
  grid: "M2.5 2.5h4.3v4.3H2.5zM9.2 2.5h4.3v4.3H9.2zM2.5 9.2h4.3v4.3H2.5zM9.2 9.2h4.3v4.3H9.2z",
  terminal: "m3 4 4 4-4 4M9 12h4.5",
  task: "M3 4h10M3 8h10M3 12h6",
  command: "M9 2 4 9h4l-1 5 5-7H8z",
  sftp: "M5 13V3M2.5 5.5 5 3l2.5 2.5M11 3v10M8.5 10.5 11 13l2.5-2.5",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  shield: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4zM6 8l1.5 1.5L10.3 6.5",
  alert: "M8 2.5 14 13H2zM8 6.5v3M8 11.3v.1",
  light: `${circle(8, 8, 2.6)}M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.9.9M11.7 11.7l.9.9M3.4 12.6l.9-.9M11.7 4.3l.9-.9`,
  dark: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
  system: "M2 3h12v8H2zM5.5 13.5h5",
  leave: "M6.5 2.5H3v11h3.5M7 8h6.5M11 5.5 13.5 8 11 10.5",
  plus: "M8 3v10M3 8h10",
  close: "m4 4 8 8M12 4l-8 8",
  stop: "M4 4h8v8H4z",
  check: "m3 8.5 3.3 3.3L13 5",
  down: "m4 6 4 4 4-4",
  up: "m4 10 4-4 4 4",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  key: `${circle(5.5, 10.5, 3)}M7.7 8.3 13.5 2.5M11.5 4.5l2 2`,
  flag: "M4 14V2.5h8l-2 3 2 3H4",
  reader: "M2.5 6v4H5l3.5 3V3L5 6zM11 5.5a3.5 3.5 0 0 1 0 5",
};

export type IconName = keyof typeof paths;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={paths[name]} />
  </svg>
);
