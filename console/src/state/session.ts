import { SharedStore } from "./store";

export interface Session {
  user: string;
  /** Null once the server has refused it. */
  token: string | null;
}

/** Shared by all tabs, so that a link opens without another login. */
export const session = new SharedStore<Session | null>("quorate.session.1", null);
