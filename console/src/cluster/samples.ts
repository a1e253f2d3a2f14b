/** The nodes only count. Rates come from the differences between two answers. */

import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { api, data, type Schemas } from "../api/client";
import { LIVE_MS, queries } from "../api/queries";
import { POINTS } from "./Chart";

export interface Samples {
  at: number;
  nodes: Schemas["Node"][];
  requestsPerSecond: number[];
  notifyMs: (number | null)[];
}

const KEY = ["cluster"];

async function sample(): Promise<Samples> {
  const nodes = await data(api.GET("/quorate/v1/cluster", { params: { query: { consistency: "stale" } } }));
  const [at, last] = [performance.now(), queries.getQueryData<Samples>(KEY)];
  if (!last) return { at, nodes, requestsPerSecond: [], notifyMs: [] };

  // A node that has been away, or has started again, is left out once.
  const growth = (counter: "requests" | "notifications" | "notifyMicros") =>
    nodes.reduce((sum, { node, vitals }) => {
      const before = last.nodes.find((it) => it.node === node)?.vitals;
      return sum + (vitals && before ? Math.max(0, vitals[counter] - before[counter]) : 0);
    }, 0);
  const told = growth("notifications");
  return {
    at,
    nodes,
    requestsPerSecond: [...last.requestsPerSecond, (1000 * growth("requests")) / (at - last.at)].slice(
      -POINTS,
    ),
    notifyMs: [...last.notifyMs, told > 0 ? growth("notifyMicros") / told / 1000 : null].slice(-POINTS),
  };
}

export function useSamples(): UseQueryResult<Samples> {
  return useQuery({ queryKey: KEY, queryFn: sample, refetchInterval: LIVE_MS });
}
