import { Center, Loader } from "@mantine/core";
import type { ReactNode } from "react";
import { statusOf } from "../api/http";
import { t } from "../text";
import { Trouble } from "./Trouble";

export function Waiting(): ReactNode {
  return (
    <Center p="xl">
      <Loader size="sm" role="status" aria-label={t("Loading")} />
    </Center>
  );
}

interface Props<T> {
  query: { data: T | undefined; error: Error | null };
  children: (data: T) => ReactNode;
}

/** What has been loaded stays when a later try fails, and so does any form in it. */
export function Loaded<T>({ query: { data, error }, children }: Props<T>): ReactNode {
  if (data === undefined) return error ? <Trouble error={error} /> : <Waiting />;
  // The banner says those.
  const isOutage = [0, 503].includes(statusOf(error) ?? -1);
  return (
    <>
      {!isOutage && <Trouble error={error} />}
      {children(data)}
    </>
  );
}
