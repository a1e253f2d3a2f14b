/** What the pages of services ask for. All of it is read again regularly. */

import { keepPreviousData, useQuery, type UseQueryResult } from "@tanstack/react-query";
import { api, data, type Schemas } from "../api/client";
import { statusOf } from "../api/http";
import { demand, LIVE_MS } from "../api/queries";

export type Service = Schemas["ServiceDetails"];
export type Instance = Schemas["ServiceInstance"];
export type ServiceName = Pick<Service, "namespace" | "group" | "service">;

const refetchInterval = LIVE_MS;

export function useServices(query: {
  namespace: string;
  search: string;
  offset: number;
  limit: number;
}): UseQueryResult<Schemas["ServicePage"]> {
  return useQuery({
    queryKey: ["services", query],
    queryFn: async ({ signal }) => {
      const page = await data(api.GET("/quorate/v1/services", { params: { query }, signal }));
      if (page.total === 0) await demand("mayReadServices", query.namespace);
      return page;
    },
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
