import { Group, Pagination, Paper, Table, Text, VisuallyHidden } from "@mantine/core";
import { useState, type ReactNode } from "react";
import { t } from "../text";

export const PAGE_SIZE = 50;

export interface Column<T> {
  /** Without one, it holds buttons. */
  head?: ReactNode;
  cell: (row: T) => ReactNode;
  /** As narrow as it can be. */
  isTight?: boolean;
}

interface Props<T> {
  rows: T[];
  id: (row: T) => string;
  columns: (Column<T> | false)[];
}

export function Rows<T>({ rows, id, columns }: Props<T>): ReactNode {
  const shown = columns.filter((column) => column !== false);
  return (
    // Unless it is positioned, the hidden heading of the buttons widens the page.
    <Paper pos="relative" style={{ overflowX: "auto" }}>
      <Table highlightOnHover horizontalSpacing="md">
        <Table.Thead>
          <Table.Tr>
            {shown.map(({ head }, position) => (
              <Table.Th key={position} c="dimmed" fw={500}>
                {head ?? <VisuallyHidden>{t("Actions")}</VisuallyHidden>}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row) => (
            <Table.Tr key={id(row)}>
              {shown.map(({ head, cell, isTight }, position) => (
                <Table.Td key={position} className={isTight || !head ? "tight" : undefined}>
                  {head ? (
                    cell(row)
                  ) : (
                    <Group gap={6} wrap="nowrap" justify="flex-end">
                      {cell(row)}
                    </Group>
                  )}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </Paper>
  );
}

/** For a list that is all here, and may be long. */
export function PagedRows<T>({ rows, ...rest }: Props<T>): ReactNode {
  const [asked, turn] = useState(1);
  const page = Math.max(1, Math.min(asked, Math.ceil(rows.length / PAGE_SIZE)));
  return (
    <>
      <Rows rows={rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)} {...rest} />
      <Pager total={rows.length} page={page} turn={turn} />
    </>
  );
}

export function Pager({
  total,
  page,
  turn,
}: {
  total: number;
  page: number;
  turn: (page: number) => void;
}): ReactNode {
  if (total <= PAGE_SIZE && page === 1) return null;
  return (
    <Group justify="space-between">
      <Text c="dimmed">{t("{n} in all", { n: total })}</Text>
      <Pagination
        size="sm"
        total={Math.ceil(total / PAGE_SIZE)}
        value={page}
        onChange={turn}
        getControlProps={(control) => ({
          "aria-label": control === "next" ? t("Next page") : t("Previous page"),
        })}
      />
    </Group>
  );
}
