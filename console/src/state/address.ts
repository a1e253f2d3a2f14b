/** What a view shows is all in its URL. */

import { useSearchParams } from "react-router";
import type { Name } from "../api/client";

export const DEFAULT_NAMESPACE = "public";
export const DEFAULT_GROUP = "DEFAULT_GROUP";

type Values = Record<string, string | number | null | undefined>;

function filled(values: Values): Record<string, string> {
  const entries = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

export function to(path: string, values: Values): string {
  return `${path}?${new URLSearchParams(filled(values)).toString()}`;
}

export function toConfig({ namespace, group, dataId }: Name, more: Values = {}): string {
  return to("/config", { namespace, group, dataId, ...more });
}

export interface Address {
  namespace: string;
  /** Empty if the URL does not have it. */
  get: (name: string) => string;
  /** A blank value takes its name out. */
  set: (values: Values, replace?: boolean) => void;
}

export function useAddress(): Address {
  const [params, setParams] = useSearchParams();
  return {
    namespace: params.get("namespace") || DEFAULT_NAMESPACE,
    get: (name) => params.get(name) ?? "",
    set: (values, replace) => setParams(filled({ ...Object.fromEntries(params), ...values }), { replace }),
  };
}
