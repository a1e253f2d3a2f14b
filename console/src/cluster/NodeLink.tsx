import type { ReactNode } from "react";
import { useLocation } from "react-router";
import { useStatus } from "../api/queries";

/** To the same view on another node. */
export function NodeLink({ node }: { node: string }): ReactNode {
  const [{ pathname, search }, status] = [useLocation(), useStatus().data];
  const href = `${location.protocol}//${node}${status?.context_path}/#${pathname}${search}`;
  // In a new tab, since a browser keeps drafts and logins for each address apart.
  return (
    <a href={href} target="_blank" rel="noreferrer" style={{ color: "inherit" }}>
      {node}
    </a>
  );
}
