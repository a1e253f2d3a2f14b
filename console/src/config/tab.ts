import type { Config, Name } from "../api/client";

/** What each tab of a config's page is given. */
export interface TabProps {
  name: Name;
  /** Null if it does not exist. */
  config: Config | null;
  mayWrite?: boolean;
}
