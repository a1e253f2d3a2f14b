import { Paper, VisuallyHidden } from "@mantine/core";
import type { ReactNode } from "react";
import { t } from "../text";
import { SearchBox, useFilter } from "./Filter";
import { Empty } from "./Page";
import { lastPageOf, Pager, positionsOf, usePage } from "./Pager";

export interface Column<T> {
  /** Without one, it holds buttons. */
  head?: ReactNode;
  cell: (row: T) => ReactNode;
  /** As narrow as it can be. */
  isTight?: boolean;
}

interface Props<T> {
  rows: T[];
  /** Without it, each row takes over the elements of the one that was in its place. That is quicker. */
  id?: (row: T) => string;
  columns: (Column<T> | false | undefined)[];
}

/** Of plain elements: the library's own cells made a page turn several times slower. */
export function Rows<T>({ rows, id, columns }: Props<T>): ReactNode {
  const shown = columns.filter((column) => !!column);
  return (
    // Unless it is positioned, the hidden heading of the buttons widens the page.
    <Paper pos="relative" tabIndex={0} style={{ overflowX: "auto" }}>
      <table className="rows">
        <thead>
          <tr>
            {shown.map(({ head }, position) => (
              <th key={position}>{head ?? <VisuallyHidden>{t("Actions")}</VisuallyHidden>}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={id?.(row) ?? place}>
              {shown.map(({ head, cell, isTight }, position) => (
                <td key={position} className={isTight || !head ? "tight" : undefined}>
                  {head ? cell(row) : <div className="buttons">{cell(row)}</div>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Paper>
  );
}

interface PagedProps<T> extends Props<T> {
  /** What a search looks through. */
  text: (row: T) => string;
  searchLabel?: string;
  /** Its name in the URL, if it is not the main list of its page. */
  list?: string;
}

/** For a list that is all here, and may be long. */
export function PagedRows<T>({ rows, text, searchLabel, list, ...rest }: PagedProps<T>): ReactNode {
  const [searchName, pageName] = list ? [list, `${list}Page`] : ["search", "page"];
  const [sought, page] = [useFilter(searchName).toUpperCase(), usePage(pageName)];
  const found = sought ? rows.filter((row) => text(row).toUpperCase().includes(sought)) : rows;
  const { offset, limit } = positionsOf(Math.min(page, lastPageOf(found.length)));
  return (
    <>
      <SearchBox name={searchName} page={pageName} label={searchLabel} />
      {found.length === 0 ? (
        <Empty title={t("Nothing matches")} />
      ) : (
        <Rows rows={found.slice(offset, offset + limit)} {...rest} />
      )}
      <Pager total={found.length} name={pageName} />
    </>
  );
}
