// A browser may refuse storage. The pages then only forget things.
type Area = "localStorage" | "sessionStorage";

export function recall<T>(area: Area, key: string, otherwise: T): T {
  try {
    return JSON.parse(window[area].getItem(`berth.${key}`) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function keep(area: Area, key: string, value: unknown): void {
  try {
    window[area].setItem(`berth.${key}`, JSON.stringify(value));
  } catch {}
}
