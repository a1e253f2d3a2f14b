import { Button, Group, Modal, Stack, type ButtonProps } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useState, type ReactNode } from "react";
import { statusOf } from "../api/http";
import { queries } from "../api/queries";
import { t } from "../text";
import { Trouble } from "./Trouble";

export interface Closable {
  close: () => void;
}

/** What the form's field of that name holds. A box that is not ticked holds nothing. */
export type Field = (name: string) => string;

interface Props extends Closable {
  title: string;
  /** The label of its button. Without one, it only shows something. */
  action?: string;
  /** It stays open if that fails, or gives `"stay"`. */
  run?: (field: Field, form: FormData) => Promise<unknown>;
  isDestructive?: boolean;
  isBlocked?: boolean;
  isWide?: boolean;
  children: ReactNode;
}

/** A form. After it has been sent, all that is on the page is read again. */
export function Dialog({ title, action, run, close, children, ...look }: Props): ReactNode {
  const sending = useMutation({
    mutationFn: async (form: FormData) => run?.((name) => (form.get(name) as string | null) ?? "", form),
    onSuccess: (result) => {
      void queries.invalidateQueries();
      if (result !== "stay") close();
    },
    onError: (error) => void (statusOf(error) === 409 && queries.invalidateQueries()),
  });
  const leave = () => !sending.isPending && close();
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus(), [opener]);
  return (
    <Modal
      opened
      onClose={leave}
      // The library would also take an Escape that is meant for a search, a list or a dialog on top.
      closeOnEscape={false}
      onKeyDown={({ key, defaultPrevented, target }) => {
        if (key === "Escape" && !defaultPrevented && (target as Element).ariaExpanded !== "true") leave();
      }}
      title={title}
      size={look.isWide ? "72rem" : "lg"}
      closeOnClickOutside={false}
      closeButtonProps={{ "aria-label": t("Close") }}
      styles={{ title: { fontWeight: 650 } }}
    >
      <form
        onSubmit={(event) => {
          event.preventDefault();
          sending.mutate(new FormData(event.currentTarget));
        }}
      >
        <Stack>
          {children}
          <Trouble error={sending.error} />
          <Group justify="flex-end">
            <Button variant="default" onClick={leave}>
              {action ? t("Cancel") : t("Done")}
            </Button>
            {action && (
              <Button
                type="submit"
                color={look.isDestructive ? "red" : undefined}
                loading={sending.isPending}
                disabled={look.isBlocked}
              >
                {action}
              </Button>
            )}
          </Group>
        </Stack>
      </form>
    </Modal>
  );
}

interface OpenerProps extends Omit<ButtonProps, "children"> {
  label: string;
  /** For a screen reader, where many buttons have the same label. */
  about?: string;
  children: (close: () => void) => ReactNode;
}

/** A button, and the dialog that it opens. */
export function Opener({ label, about, children, ...look }: OpenerProps): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button
        variant="default"
        aria-label={about && `${label} ${about}`}
        onClick={() => setOpen(true)}
        {...look}
      >
        {label}
      </Button>
      {isOpen && children(() => setOpen(false))}
    </>
  );
}

/** The same, in a row of a table. */
export function RowOpener(props: OpenerProps): ReactNode {
  return <Opener size="compact-xs" {...props} />;
}
