// The fields of ../../openapi.json that the pages use.

export interface Workspace {
  name: string;
  state: string;
  created: string;
  expires: string | null;
  deletes?: string;
  problem?: string;
  image: string;
  memory: number;
  cpu_seconds: number;
  disk: number;
}

export interface Ending {
  reason?: string;
  exit?: number;
  signal?: string;
}

export interface Session extends Ending {
  id: string;
  workspace: string;
  user: string;
  kind: "terminal" | "command" | "task" | "sftp";
  name: string;
  state: "running" | "ended";
  started: string;
  expires: string | null;
  rows?: number;
  cols?: number;
  printed?: number;
  attached?: number;
  parked?: boolean;
}

export interface Reading {
  text: string;
  next: number;
  skipped: number;
  notes?: { text: string }[];
}

export interface InboxRequest {
  id: string;
  kind: "approval" | "input" | "http" | "network";
  workspace: string;
  user: string;
  program?: string;
  session?: string;
  directory?: string;
  command?: string;
  prompt?: string;
  hidden?: boolean;
  family: string;
  reason: string;
  created: string;
  expires: string;
  remember?: string[];
}

export interface Entry extends Ending {
  time: string;
  user: string;
  by: "person" | "agent";
  program?: string;
  session?: string;
  command: string;
  directory: string;
  duration_ms: number;
  tail?: string;
  reconstructed: boolean;
}

export interface AuditRecord {
  seq: number;
  time: string;
  event: string;
  user?: string;
  workspace?: string;
  [field: string]: string | number | undefined;
}

export type Verdict = { ok: true; records: number; head: string } | { ok: false; seq: number; file: string; line: number; problem: string };
