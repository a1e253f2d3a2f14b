import { Group, TextInput, type TextInputProps } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useAddress } from "../state/address";
import { t } from "../text";

interface Props extends TextInputProps {
  name: string;
  label: string;
  /** The name of the page in the URL. */
  page?: string;
}

/** A field whose text goes into the URL once the typing has paused. */
export function Filter({ name, label, page = "page", ...look }: Props): ReactNode {
  const [address, [typed, setTyped]] = [useAddress(), useState<string>()];
  const apply = useDebouncedCallback((text: string) => {
    address.set({ [name]: text, [page]: null, before: null }, true);
    setTyped(undefined);
  }, 250);
  return (
    <TextInput
      type="search"
      aria-label={label}
      placeholder={label}
      flex="1 1 8rem"
      value={typed ?? address.get(name)}
      onChange={({ target: { value } }) => {
        setTyped(value);
        apply(value);
      }}
      {...look}
    />
  );
}

/** The only filter of a list. */
export function SearchBox({ name = "search", label = t("Search"), page }: Partial<Props>): ReactNode {
  return (
    <Group role="search">
      <Filter name={name} label={label} page={page} leftSection={<Search size={16} />} />
    </Group>
  );
}

export function useFilter(name: string): string {
  return useAddress().get(name).trim();
}

/** A text is looked for anywhere, unless it has its own wildcards. */
export function anywhere(text: string): string {
  return text === "" || text.includes("*") ? text : `*${text}*`;
}
