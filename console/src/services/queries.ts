/** What the pages of services ask for. All of it is read again regularly. */

import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { api, data, type Schemas } from "../api/client";
import { statusOf } from "../api/http";
import { LIVE_MS } from "../api/queries";

export type Service = Schemas["ServiceDetails"];
export type Instance = Schemas["ServiceInstance"];
export type ServiceName = Pick<Service, "namespace" | "group" | "service">;

/** A request that was refused would only be refused again. */
function refetchInterval({ state }: { state: { error: Error | null } }): number | false {
  return ![400, 403].includes(statusOf(state.error) ?? 0) && LIVE_MS;
}

export function useServices(query: {
  namespace: string;
  search: string;
  offset: number;
  limit: number;
}): UseQueryResult<Schemas["ServicePage"]> {
  return useQuery({
    queryKey: ["services", query],
    queryFn: ({ signal }) => data(api.GET("/quorate/v1/services", { params: { query }, signal })),
    placeholderData: keepPreviousData,
    refetchInterval,
  });
}

/** Null if there is none. */
export function useService(query: ServiceName): UseQueryResult<Service | null> {
  return useQuery({
    queryKey: ["service", query],
    queryFn: () =>
      data(api.GET("/quorate/v1/service", { params: { query } })).catch((error: unknown) => {
        if (statusOf(error) === 404) return null;
        throw error;
      }),
    refetchInterval,
  });
}

export function useSubscribers(query: ServiceName): UseQueryResult<Schemas["ServiceSubscribers"]> {
  return useQuery({
    queryKey: ["subscribers", query],
    queryFn: () => data(api.GET("/quorate/v1/service/subscribers", { params: { query } })),
    refetchInterval,
  });
}

export function useTimeline(query: ServiceName): UseQueryResult<Schemas["ServiceEvent"][]> {
  return useQuery({
    queryKey: ["timeline", query],
    queryFn: () => data(api.GET("/quorate/v1/service/timeline", { params: { query } })),
    refetchInterval,
  });
}
