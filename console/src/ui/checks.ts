/** The server's limits, so that a field can name its problem while somebody types. */

import { t } from "../text";

/** Gives the problem, if there is one. */
export type Check = (text: string) => string | undefined;

const CONTENT_BYTES_MAX = 10 << 20;
const TAGS_MAX = 5;

function upTo(most: number): Check {
  return (text) => {
    const n = [...text].length;
    return n > most ? t("It has {n} characters, and may have {most}.", { n, most }) : undefined;
  };
}

function name(most: number, stray: RegExp, signs: string): Check {
  return (typed) => {
    const character = stray.exec(typed.trim())?.[0];
    return character
      ? t("“{character}” is not allowed. Use letters, digits and {signs}", { character, signs })
      : upTo(most)(typed.trim());
  };
}

function tags(text: string): string | undefined {
  const all = text.split(",");
  if (all.length > TAGS_MAX)
    return t("There are {n}, and there may be {most}.", { n: all.length, most: TAGS_MAX });
  return all.map(upTo(64)).find(Boolean);
}

function content(text: string): string | undefined {
  // A UTF-16 unit takes at most three bytes.
  const n = 3 * text.length > CONTENT_BYTES_MAX ? new TextEncoder().encode(text).length : 0;
  return n > CONTENT_BYTES_MAX
    ? t("It has {n} bytes, and may have {most}.", { n, most: CONTENT_BYTES_MAX })
    : undefined;
}

export function addressesIn(text: string): string[] {
  return text.split(/[\s,，]+/).filter(Boolean);
}

const IPV4 = /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/;

function addresses(text: string): string | undefined {
  const isAddress = (it: string) =>
    IPV4.test(it) || (/^[\da-f:.]+$/i.test(it) && URL.canParse(`http://[${it}]`));
  const value = addressesIn(text).find((it) => !isAddress(it));
  return value && t("“{value}” is not an IP address.", { value });
}

const IN_CONFIG_NAME = /[^\p{Alphabetic}\p{N}_.:-]/u;

export const checks = {
  dataId: name(255, IN_CONFIG_NAME, "_ - . :"),
  group: name(128, IN_CONFIG_NAME, "_ - . :"),
  content,
  description: upTo(128),
  appName: upTo(128),
  tags,
  addresses,
  message: upTo(4096),
  namespaceId: name(128, /[^\w-]/u, "_ -"),
  namespaceName: upTo(128),
  namespaceDescription: upTo(256),
  account: name(64, /[^\p{Alphabetic}\p{N}_.@+-]/u, "_ - . @ +"),
  weight: (text) =>
    Number(text) >= 0 && Number(text) <= 10_000 ? undefined : t("It must be from 0 to 10,000."),
  password: upTo(1024),
} satisfies Record<string, Check>;
