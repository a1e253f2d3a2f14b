import { TextInput, type TextInputProps } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import type { ReactNode } from "react";
import { useAddress } from "../state/address";

/** A field whose text is in the URL. */
export function Filter({
  name,
  label,
  ...look
}: TextInputProps & { name: string; label: string }): ReactNode {
  const address = useAddress();
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      flex="1 1 8rem"
      value={address.get(name)}
      onChange={(event) => address.set({ [name]: event.target.value, page: null, before: null }, true)}
      {...look}
    />
  );
}

/** What that field holds once the typing has paused. */
export function useFilter(name: string): string {
  return useDebouncedValue(useAddress().get(name).trim(), 250)[0];
}

/** A text is looked for anywhere, unless it has its own wildcards. */
export function anywhere(text: string): string {
  return text === "" || text.includes("*") ? text : `*${text}*`;
}
