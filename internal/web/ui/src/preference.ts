import { useEffect, useState } from "preact/hooks";
import { keep, recall } from "./storage";

/** State that the browser keeps for the next visit. */
export function usePreference<T>(key: string, usual: T) {
  const [value, setValue] = useState(() => recall("localStorage", key, usual));
  useEffect(() => keep("localStorage", key, value), [key, value]);
  return [value, setValue] as const;
}
