// Line icons on a 16-pixel grid. They are decoration: whatever holds one carries the name.

const PATHS = {
  runs: "M2 12.5c2.5 0 2.5-3.5 4.5-4.5s2.5.5 4-1.5S12 3.5 14 3.5",
  compare: "M2 12.5c4 0 5-9 12-9M2 7c4.5 0 6 3.5 12 3.5",
  download: "M8 2.5V10M5 7.5l3 3 3-3M3 13.5h10",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  expand: "M9.5 3H13v3.5M13 3 9.2 6.8M6.5 13H3V9.5M3 13l3.8-3.8",
  shrink: "M13 6.8H9.2V3m0 3.8L13 3M3 9.2h3.8V13m0-3.8L3 13",
  traces: "M2 3.5h12M4 8h5.5M8.5 12.5H13",
  logs: "M2.5 3.5h1m2.5 0h7.5M2.5 8h1M6 8h5M2.5 12.5h1m2.5 0h6.5",
  explore: "M2.5 2.5v11h11M5.5 10l2.5-3.5 2 2L13.5 4",
  targets: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2Zm0 3.75a2.25 2.25 0 1 0 0 4.5 2.25 2.25 0 0 0 0-4.5Z",
  usage: "M3 4c0-2.4 10-2.4 10 0S3 6.4 3 4Zm0 0v8c0 2.4 10 2.4 10 0V4M3 8c0 2.4 10 2.4 10 0",
  services: "M2.5 3h11v4h-11ZM2.5 9h11v4h-11ZM5 5v.01M5 11v.01",
  drift: "M1.5 13c3 0 2-9 4.5-9s1.5 9 4.5 9M6 13c2.5 0 2-6.5 4.25-6.5S12 13 14.5 13",
  models: "M8 2l5.5 3v6L8 14l-5.5-3V5Zm-5.5 3L8 8l5.5-3M8 8v6",
  fleet: "M4 4h8v8H4ZM6.75 6.75h2.5v2.5h-2.5ZM6 2v2m4-2v2M6 12v2m4-2v2M2 6h2m-2 4h2m8-4h2m-2 4h2",
  dashboards: "M2.5 2.5h4.5v6H2.5ZM9.5 2.5h4v3h-4ZM2.5 11h4.5v2.5H2.5ZM9.5 8h4v5.5h-4Z",
  edit: "m10.5 3 2.5 2.5L5.5 13H3v-2.5ZM9 4.5 11.5 7",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9Zm3.3 7.8 3.2 3.2",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5ZM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  moon: "M13.5 9.5A5.7 5.7 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7Z",
  lock: "M3.5 7h9v6.5h-9ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  close: "m4.5 4.5 7 7m0-7-7 7",
  plus: "M8 3.5v9M3.5 8h9",
  check: "m3.5 8.5 3 3 6-7",
  copy: "M6 6h7.5v7.5H6ZM10 3.5v-1H2.5V10h1",
  down: "m4.5 6.5 3.5 3.5 3.5-3.5",
  up: "m4.5 9.5 3.5-3.5 3.5 3.5",
  right: "m6.5 4.5 3.5 3.5-3.5 3.5",
  left: "m9.5 4.5-3.5 3.5 3.5 3.5",
  refresh: "M13 8a5 5 0 1 1-1.5-3.6L13 6m0-3.5V6H9.5",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2Zm0 3v3l2 1.5",
  alert: "M8 2.5 14 13H2ZM8 6.5V9m0 2v.01",
  critical: "M5.5 2h5L14 5.5v5L10.5 14h-5L2 10.5v-5ZM8 5v3.5M8 11v.01",
  bell: "M3 11.5h10M4.5 11.5V7a3.5 3.5 0 0 1 7 0v4.5M7 13.8h2",
  mute: "M3 11.5h8.5M4.5 11.5V7c0-.7.1-1.3.4-1.9M6.5 3.3A3.5 3.5 0 0 1 11.5 7v1.5M7 13.8h2M2.5 2.5l11 11",
  home: "M2.5 7.2 8 2.5l5.5 4.7v6.3h-3.8V10H6.3v3.5H2.5Z",
  info: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2Zm0 5.5V11m0-6v.01",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
