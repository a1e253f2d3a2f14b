/** Every request goes through here, and every failure comes out as a `Failure`. */

import type { components } from "../../api";
import { session } from "../state/session";

type Problem = components["schemas"]["Problem"];

/** With a 403 that a login would mend, in Nacos's words. */
const NEEDS_LOGIN = /^(user not found|token invalid|token expired)!/;
/** It begins like those, but says nothing against the token. */
const WRONG_PASSWORD = /^user not found! The name or the password is wrong/;

export class Failure extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    readonly problem: Problem,
    /** The change may have been made all the same. */
    readonly isInDoubt = false,
  ) {
    super(problem.error);
  }

  get needsLogin(): boolean {
    return this.status === 403 && NEEDS_LOGIN.test(this.message) && !this.isWrongPassword;
  }

  get isWrongPassword(): boolean {
    return this.status === 403 && WRONG_PASSWORD.test(this.message);
  }
}

export function statusOf(error: unknown): number | undefined {
  return error instanceof Failure ? error.status : undefined;
}

/** Ours has `error`, Nacos's envelope has `data`, and a few are plain text. */
async function problemOf(response: Response): Promise<Problem> {
  if (!response.headers.get("Content-Type")?.includes("json")) {
    return { error: (await response.text()).slice(0, 300) };
  }
  const body = (await response.json()) as Problem & { data?: unknown };
  return { ...body, error: typeof body.data === "string" ? body.data : body.error };
}

export async function send(request: Request): Promise<Response> {
  const token = session.get()?.token;
  if (token) request.headers.set("Authorization", `Bearer ${token}`);
  const isWrite = request.method !== "GET";
  const response = await fetch(request).catch((error: Error) => {
    throw new Failure(0, { error: error.message }, isWrite);
  });
  if (response.ok) return response;

  const isRefusal = response.status < 500 || response.headers.get("Quorate-Outcome") === "not-applied";
  const failure = new Failure(response.status, await problemOf(response), isWrite && !isRefusal);
  const now = session.get();
  if (failure.needsLogin && now && token === now.token) session.set({ ...now, token: null });
  throw failure;
}
