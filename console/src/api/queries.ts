/** What several views ask for. */

import { QueryClient, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { session } from "../state/session";
import { api, data, readConfig, type Config, type Name, type Schemas } from "./client";
import { statusOf } from "./http";
import { listenersOf, type Census } from "./nacos";

export const LIVE_MS = 2000;

export const queries = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      networkMode: "always",
      // A view mends itself once the cluster is back.
      refetchInterval: ({ state }) => [0, 502, 503, 504].includes(statusOf(state.error) ?? -1) && LIVE_MS,
    },
    mutations: { networkMode: "always" },
  },
});

// Nobody is shown what was read for another, in any tab.
let reader = session.get();
session.follow(() => {
  const [last, now] = [reader, (reader = session.get())];
  if (now?.user !== last?.user)
    queries.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== "status" });
  else if (now?.token) void queries.invalidateQueries();
});

export function useStatus(): UseQueryResult<Schemas["Status"]> {
  return useQuery({
    queryKey: ["status"],
    queryFn: () => data(api.GET("/quorate/v1/status", { signal: AbortSignal.timeout(5000) })),
    refetchInterval: LIVE_MS,
    staleTime: LIVE_MS,
  });
}

export function useNamespaces(): UseQueryResult<Schemas["Namespace"][]> {
  return useQuery({ queryKey: ["namespaces"], queryFn: () => data(api.GET("/quorate/v1/namespaces")) });
}

/** Only to leave out what would be refused. The server decides. */
export function useRights(target: Partial<Name>): Schemas["Rights"] {
  const rights = useQuery({
    queryKey: ["rights", target],
    queryFn: () => data(api.GET("/quorate/v1/rights", { params: { query: target } })),
  });
  return rights.data ?? { admin: false, mayWrite: false };
}

export function useConfig(name: Name, beta = false): UseQueryResult<Config | null> {
  return useQuery({ queryKey: ["config", name, beta], queryFn: () => readConfig(name, { beta }) });
}

export function useListeners(name: Name): UseQueryResult<Census> {
  return useQuery({
    queryKey: ["listeners", name],
    queryFn: () => listenersOf(name),
    refetchInterval: LIVE_MS,
  });
}
