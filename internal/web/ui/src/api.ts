import { user } from "./page";
import { Store } from "./store";

/** How the latest request went. Being signed out is final. */
export const contact = new Store<"online" | "offline" | "signed-out">("online");

export class ApiError extends Error {
  /** status is 0 if berth did not answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  get passing() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export type Query = Record<string, string | number | boolean | undefined>;

export function url(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `/api/v1${path}${given.length ? `?${search}` : ""}`;
}

async function exchange<T>(method: string, address: string, body?: unknown): Promise<[T, Headers]> {
  if (contact.value === "signed-out") throw new ApiError(401, "you are signed out");
  const response = await fetch(address, {
    method,
    body: body === undefined ? undefined : JSON.stringify(body),
    headers: { "Berth-User": user, ...(body === undefined ? {} : { "Content-Type": "application/json" }) },
    // A connection that has died unnoticed must not stop the polling for good.
    signal: method === "GET" ? AbortSignal.timeout(60_000) : undefined,
  }).catch(() => undefined);
  const answer = response?.status === 204 ? null : await response?.json().catch(() => undefined);
  report(response?.status === 401 ? "signed-out" : answer === undefined ? "offline" : "online");
  if (!response || answer === undefined) throw new ApiError(0, "the server does not answer; try again when it is back");
  if (!response.ok) throw new ApiError(response.status, answer.message);
  return [answer, response.headers];
}

const request = async <T>(method: string, address: string, body?: unknown) => (await exchange<T>(method, address, body))[0];

function report(state: typeof contact.value) {
  if (contact.value !== "signed-out") contact.set(state);
}

export const get = <T>(path: string, query?: Query) => request<T>("GET", url(path, query));
export const post = <T>(path: string, body: unknown = {}) => request<T>("POST", url(path), body);
export const put = (path: string, body: unknown = {}) => request<null>("PUT", url(path), body);
export const remove = (path: string) => request<null>("DELETE", url(path));
export const getWithHeaders = <T>(path: string, query?: Query) => exchange<T>("GET", url(path, query));
