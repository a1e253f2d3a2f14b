/** CodeMirror is large, so it is loaded when it is first shown. */

import { lazy, Suspense, type ReactNode } from "react";
import { Waiting } from "../ui/Loaded";
import type { DiffProps } from "./Diff";
import type { EditorProps } from "./Editor";

const LazyEditor = lazy(() => import("./Editor"));
const LazyDiff = lazy(() => import("./Diff"));

export function Editor(props: EditorProps): ReactNode {
  return (
    <Suspense fallback={<Waiting />}>
      <LazyEditor {...props} />
    </Suspense>
  );
}

export function Diff(props: DiffProps): ReactNode {
  return (
    <Suspense fallback={<Waiting />}>
      <LazyDiff {...props} />
    </Suspense>
  );
}
