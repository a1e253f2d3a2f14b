import { Group, Pagination, Text } from "@mantine/core";
import { useEffect, useEffectEvent, type ReactNode } from "react";
import { useAddress } from "../state/address";
import { t } from "../text";

export const PAGE_SIZE = 50;

/** From 1. */
export function usePage(name = "page"): number {
  return Math.max(1, Math.floor(Number(useAddress().get(name))) || 1);
}

export function positionsOf(page: number): { offset: number; limit: number } {
  return { offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
}

export function lastPageOf(total: number): number {
  return Math.max(1, Math.ceil(total / PAGE_SIZE));
}

interface Props {
  total: number;
  /** The total is still that of the search before. */
  isWaiting?: boolean;
  name?: string;
  /** What else goes into the URL with a page. */
  keep?: Record<string, string>;
}

/** From a page that has no rows any more, it turns to the last that has. */
export function Pager({ total, isWaiting, name = "page", keep }: Props): ReactNode {
  const [{ set }, page, last] = [useAddress(), usePage(name), lastPageOf(total)];
  const turn = (page: number, replace?: boolean) => set({ ...keep, [name]: page > 1 ? page : null }, replace);
  const turnBack = useEffectEvent(() => turn(last, true));
  const isBeyond = page > last && !isWaiting;
  useEffect(() => {
    if (isBeyond) turnBack();
  }, [isBeyond]);

  if (last === 1) return null;
  return (
    <Group justify="space-between">
      <Text c="dimmed">{t("{n} in all", { n: total })}</Text>
      <Pagination
        size="sm"
        total={last}
        value={page}
        onChange={turn}
        getControlProps={(control) => ({
          "aria-label": control === "next" ? t("Next page") : t("Previous page"),
        })}
      />
    </Group>
  );
}
