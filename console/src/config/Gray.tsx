/** A config's beta and its tagged variants. */

import { Badge, Button, Group, Stack, Text, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, data, type Config } from "../api/client";
import { useConfig } from "../api/queries";
import { VersionDiff } from "../releases/VersionDiff";
import { useAddress } from "../state/address";
import { t } from "../text";
import { variantLabel, When } from "../ui/bits";
import { Opener } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Empty } from "../ui/Page";
import { AddressesDialog, BetaDiff, PromoteDialog, StopDialog } from "./betaDialogs";
import type { TabProps } from "./tab";

function Running({ name, config, mayWrite, beta }: TabProps & { beta: Config }): ReactNode {
  return (
    <Stack>
      <Group gap={6}>
        <Text>{t("The beta is served to:")}</Text>
        {beta.betaIps?.map((address) => (
          <Badge key={address} color="yellow" size="lg">
            {address}
          </Badge>
        ))}
      </Group>
      <BetaDiff name={name} main={config} beta={beta} />
      {mayWrite && (
        <Group justify="flex-end" gap="xs">
          <Opener label={t("Change addresses")}>
            {(close) => <AddressesDialog name={name} close={close} />}
          </Opener>
          <Opener label={t("Stop the beta")}>{(close) => <StopDialog name={name} close={close} />}</Opener>
          <Opener label={t("Promote")} variant="filled">
            {(close) => <PromoteDialog name={name} close={close} />}
          </Opener>
        </Group>
      )}
    </Stack>
  );
}

function Tagged({ name, config, variant }: TabProps & { variant: string }): ReactNode {
  return (
    <Stack gap={6} component="section" aria-label={variantLabel(variant)}>
      <Title order={2}>{variantLabel(variant)}</Title>
      <Loaded query={useConfig(name, variant)}>
        {(tagged) =>
          tagged && (
            <>
              <Text c="dimmed">
                {t("Clients with this tag get this instead of the main content.")}{" "}
                <When at={tagged.updatedAt} />
                {tagged.updatedBy && ` · ${tagged.updatedBy}`}
              </Text>
              <VersionDiff
                name={name}
                before={config && { revision: config.revision }}
                after={{ revision: tagged.revision, variant }}
              />
            </>
          )
        }
      </Loaded>
    </Stack>
  );
}

/** Without a main content, only a listing names them. */
function useVariants({ name, config }: TabProps): string[] {
  const listed = useQuery({
    queryKey: ["variants", name],
    queryFn: () => data(api.GET("/quorate/v1/configs", { params: { query: name } })),
    enabled: !config,
  });
  return config
    ? Object.keys(config.variants ?? {})
    : (listed.data?.variantsOnly ?? []).map((it) => it.variant ?? "");
}

export function Gray(props: TabProps): ReactNode {
  const [{ set }, beta, variants] = [useAddress(), useConfig(props.name, "beta"), useVariants(props)];
  const edit = props.mayWrite && (
    <Button variant="default" onClick={() => set({ tab: null })}>
      {t("Edit the content")}
    </Button>
  );
  const none = (
    <Empty
      title={t("No beta is running")}
      about={t(
        "A beta gives a new content to a few clients first. Edit the content, then choose “Try as a beta”.",
      )}
      actions={edit}
    />
  );
  return (
    <Stack>
      <Loaded query={beta}>{(beta) => (beta ? <Running {...props} beta={beta} /> : none)}</Loaded>
      {variants
        .filter((it) => it !== "beta")
        .map((variant) => (
          <Tagged key={variant} {...props} variant={variant} />
        ))}
    </Stack>
  );
}
