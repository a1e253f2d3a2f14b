import { createContext, use, useLayoutEffect } from "react";

/** A dialog counts the parts of it that are not shown yet, and does not act until there are none. */
export const CountUnshown = createContext<(change: number) => void>(() => undefined);

export function useUnshown(isUnshown: boolean): void {
  const count = use(CountUnshown);
  useLayoutEffect(() => {
    if (!isUnshown) return;
    count(1);
    return () => count(-1);
  }, [count, isUnshown]);
}
