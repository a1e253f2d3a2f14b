import { Center, Loader, Text } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { isForbidden, isOutage } from "../api/http";
import { t, time } from "../text";
import { Trouble } from "./Trouble";
import { useUnshown } from "./unshown";

export function Waiting(): ReactNode {
  useUnshown(true);
  return (
    <Center p="xl">
      <Loader size="sm" role="status" aria-label={t("Loading")} />
    </Center>
  );
}

type Query<T> = Pick<
  UseQueryResult<T>,
  "data" | "error" | "dataUpdatedAt" | "isPending" | "isPlaceholderData"
>;

/** The library forgets the error while it tries again, unless it has an earlier answer. */
export function useError({ error, isPending, isPlaceholderData }: Query<unknown>): Error | null {
  const [last, setLast] = useState(error);
  const isTrying = isPending || isPlaceholderData;
  if (!isTrying && last !== error) setLast(error);
  return isTrying ? last : error;
}

interface Props<T> {
  query: Query<T>;
  children: (data: T) => ReactNode;
}

/** When a later try fails, what has been loaded stays with its age, and so does any form in it. What is forbidden goes. */
export function Loaded<T>({ query, children }: Props<T>): ReactNode {
  const [{ data, dataUpdatedAt, isPlaceholderData }, error] = [query, useError(query)];
  useUnshown(data === undefined);
  if (data === undefined || isForbidden(error) || (error && isPlaceholderData))
    return error ? <Trouble error={error} /> : <Waiting />;
  return (
    <>
      {isPlaceholderData && <div className="busy" role="status" aria-label={t("Loading")} />}
      {/* The banner explains an outage. */}
      {!isOutage(error) && <Trouble error={error} />}
      {error && (
        <Text c="var(--mantine-color-error)" fw={600}>
          {t("This may be out of date. It is from {time}.", { time: time(dataUpdatedAt) })}
        </Text>
      )}
      {children(data)}
    </>
  );
}
