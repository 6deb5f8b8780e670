// Which screen is shown.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { Client } from "sumac-client";
import { Account } from "../account.js";
import { auditorOf } from "../auditor.js";
import type { Checker } from "../checking.js";
import type { Keyring } from "../keyring.js";
import type { Setup } from "../settings.js";
import type { Storage } from "../storage.js";
import { explain, title } from "../words.js";
import { AccountScreen } from "./account.js";
import { CheckScreen } from "./check.js";
import { Heading, Notice } from "./parts.js";
import { SendScreen } from "./send.js";
import { SettingsScreen } from "./settings.js";
import { Stored } from "./stored.js";
import { OwnKeys } from "./values.js";
import { NoWallet, UnsavedWallet } from "./wallet.js";

const SCREENS = ["account", "send", "check", "settings"] as const;
type Screen = (typeof SCREENS)[number];

/** How long a call is sent again before the user hears of it. */
const PATIENCE_MS = 5000;
const RECONNECT_MS = 3000;

interface Props {
  readonly storage: Storage;
  readonly keyring: Keyring;
  readonly setup: Setup;
}

interface Link {
  readonly checker?: Checker;
  readonly problem?: string;
}

function useScreen(): Screen {
  const hash = useSignal(location.hash);
  useEffect(
    () =>
      addEventListener("hashchange", () => {
        hash.value = location.hash;
      }),
    [],
  );
  return SCREENS.find((screen) => `#${screen}` === hash.value) ?? "account";
}

/** Tries to connect until it has. */
function useLink(storage: Storage, { settings, token }: Setup): Link {
  const link = useSignal<Link>({});
  const connect = async (): Promise<void> => {
    if (!settings) return;
    try {
      const { server, service } = settings;
      const client = await Client.connect({ server, service, token, patienceMs: PATIENCE_MS });
      link.value = { checker: { client, storage, auditor: auditorOf(client, settings) } };
    } catch (error) {
      link.value = { problem: explain(error) };
      setTimeout(connect, RECONNECT_MS);
    }
  };
  useEffect(() => void connect(), []);
  return link.value;
}

function useAccount(checker: Checker | undefined, keyring: Keyring): Account | undefined {
  const key = keyring.isSaved.value ? keyring.keys.value[0] : undefined;
  const account = useMemo(
    () => checker && key && new Account(checker.client, checker.storage, key, checker.auditor),
    [checker, key?.address],
  );
  useEffect(() => account?.start(), [account]);
  return account;
}

function Connecting({ problem, storage, keyring, setup }: Link & Props): VNode {
  const [service, key] = [setup.settings?.service, keyring.keys.value[0]];
  return (
    <>
      <Heading>Connecting</Heading>
      {problem && (
        <Notice tone="bad">
          <bdi>{problem}</bdi> The page keeps trying.
        </Notice>
      )}
      {problem && service && key && <Stored storage={storage} owner={[service, key.address]} />}
    </>
  );
}

export function App(props: Props): VNode {
  const { storage, keyring, setup } = props;
  const screen = useScreen();
  const link = useLink(storage, setup);
  const account = useAccount(link.checker, keyring);
  const content = (): VNode => {
    if (screen === "settings" || !setup.settings) return <SettingsScreen {...props} />;
    if (!link.checker) return <Connecting {...link} {...props} />;
    if (screen === "check") return <CheckScreen checker={link.checker} />;
    if (keyring.keys.value.length === 0) return <NoWallet keyring={keyring} />;
    if (!account) return <UnsavedWallet keyring={keyring} />;
    return screen === "send" ? (
      <SendScreen account={account} />
    ) : (
      <AccountScreen account={account} />
    );
  };
  const tab = (name: Screen): VNode => (
    <a key={name} href={`#${name}`} aria-current={name === screen ? "page" : undefined}>
      {title(name)}
    </a>
  );
  return (
    <OwnKeys.Provider value={keyring.keys.value}>
      <header class="row spread">
        <b>{title(link.checker?.client.schema.name ?? "sumac")}</b>
        {setup.settings && <nav>{SCREENS.map(tab)}</nav>}
      </header>
      <main>{content()}</main>
    </OwnKeys.Provider>
  );
}
