/** Fields that name their problem at once, and keep their form from being sent. */

import { PasswordInput, TextInput, type PasswordInputProps, type TextInputProps } from "@mantine/core";
import { useState, type ChangeEvent, type ReactNode } from "react";
import { t } from "../text";
import { checks, type Check } from "./checks";

interface Checking {
  error?: string;
  ref: (input: HTMLInputElement | null) => void;
  onChange: (event: ChangeEvent<HTMLInputElement>) => void;
}

function useCheck(
  check: Check,
  props: Pick<TextInputProps, "value" | "onChange"> & { label: string },
): Checking {
  const [typed, setTyped] = useState("");
  const problem = check(String(props.value ?? typed));
  const error = problem && `${props.label}: ${problem}`;
  return {
    error,
    ref: (input) => input?.setCustomValidity(error ?? ""),
    onChange(event) {
      setTyped(event.target.value);
      props.onChange?.(event);
    },
  };
}

export function CheckedInput({
  check,
  ...props
}: TextInputProps & { label: string; check: Check }): ReactNode {
  return <TextInput {...props} {...useCheck(check, props)} />;
}

export function PasswordField(props: PasswordInputProps & { label: string }): ReactNode {
  return (
    <PasswordInput
      required
      visibilityToggleButtonProps={{ "aria-label": t("Reveal"), tabIndex: 0 }}
      {...props}
      {...useCheck(checks.password, props)}
    />
  );
}
