import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { Client } from "sumac-client";
import type { Keyring } from "../keyring.js";
import { parseSettings, type Settings, type Setup, saveSettings } from "../settings.js";
import type { Storage } from "../storage.js";
import { Button, Form, Heading, Notice, TextField, useAction } from "./parts.js";
import { Fact } from "./values.js";

interface Props {
  readonly storage: Storage;
  readonly setup: Setup;
  readonly keyring: Keyring;
}

/** Starts afresh, so that nothing of the last service or wallet stays in memory. */
function restart(): void {
  history.replaceState(null, "", "#account");
  location.reload();
}

function Fixed({ settings }: { readonly settings: Settings }): VNode {
  return (
    <dl>
      <Fact label="Server">
        <code>{settings.server}</code>
      </Fact>
      <Fact label="Service id">
        <code>{settings.service}</code>
      </Fact>
      <Fact label="Auditor's key">
        {settings.auditor ? <code>{settings.auditor}</code> : "none"}
      </Fact>
    </dl>
  );
}

function Typed({ settings }: { readonly settings: Settings | undefined }): VNode {
  return (
    <>
      <Notice tone="wait">
        Take the service id and the auditor's key from a source that you trust, and never from
        whoever shows you a disclosure.
      </Notice>
      <TextField
        label="Server"
        name="server"
        initial={settings?.server}
        hint="Such as https://ledger.example:7450."
      />
      <TextField
        label="Service id"
        name="service"
        initial={settings?.service}
        hint="64 hexadecimal digits."
      />
      <TextField
        label="Auditor's key"
        name="auditor"
        initial={settings?.auditor}
        hint="Optional. Without it, nothing shows as audited."
      />
      <TextField
        label="Attestation"
        name="attestation"
        initial={settings?.attestation}
        hint="The address at which that auditor publishes its file."
      />
    </>
  );
}

function Service({ storage, setup }: Omit<Props, "keyring">): VNode {
  const { run, failure } = useAction();
  const fixed = setup.isFixed ? setup.settings : undefined;
  const connect = async (form: HTMLFormElement): Promise<void> => {
    const { token: typedToken, ...typed } = Object.fromEntries(new FormData(form));
    const token = String(typedToken).trim() || undefined;
    const settings = fixed ?? parseSettings(typed, document.baseURI);
    if (token && token === setup.token && settings.server !== setup.settings?.server) {
      throw new Error("That token is another server's. Clear it, or enter this one's");
    }
    (await Client.connect({ server: settings.server, service: settings.service, token })).close();
    await saveSettings(storage, { settings, isFixed: setup.isFixed, token });
    restart();
  };
  return (
    <section>
      <h2>Service</h2>
      <Form onSubmit={(form) => run(() => connect(form))}>
        {fixed ? <Fixed settings={fixed} /> : <Typed settings={setup.settings} />}
        <TextField
          label="Access token"
          name="token"
          initial={setup.token}
          isSecret
          hint="Only if the service has given you one."
        />
        {failure}
        <div class="row">
          <button type="submit" class="primary">
            Connect
          </button>
        </div>
      </Form>
    </section>
  );
}

function Accounts({ keyring }: Pick<Props, "keyring">): VNode {
  const { run, failure } = useAction();
  const use = (name: string): void =>
    run(async () => {
      await keyring.use(name);
      location.hash = "account";
    });
  return (
    <section>
      <h2>Accounts</h2>
      <p>
        Each name is an account of its own, in the same wallet. Remember the names: the wallet's
        file does not list them.
      </p>
      <div class="row">
        {keyring.keys.value.map(({ name }) => (
          <Button key={name} onPress={() => use(name)}>
            <bdi>{name}</bdi>
          </Button>
        ))}
      </div>
      <Form onSubmit={(form) => use(String(new FormData(form).get("account")))}>
        <TextField label="Another name" name="account" hint="Capitals matter." />
        {failure}
        <div class="row">
          <button type="submit">Use this name</button>
        </div>
      </Form>
    </section>
  );
}

function OwnWallet({ keyring, storage }: Omit<Props, "setup">): VNode {
  const { run, failure } = useAction();
  /** Once removal is asked for, how many requests of any account have no answer. */
  const unanswered = useSignal<number | undefined>(undefined);
  const ask = async (): Promise<void> => {
    unanswered.value = await storage.count("outbox");
  };
  return (
    <section>
      <h2>Wallet</h2>
      <p>It is kept in this browser, without a password.</p>
      <div class="row">
        <Button onPress={() => keyring.saveFile()}>Save the wallet's file</Button>
        <Button onPress={() => run(ask)}>Remove from this browser</Button>
      </div>
      {unanswered.value !== undefined && (
        <>
          <Notice tone="bad">
            Without its file, the wallet's money is lost for good. The disclosures that this browser
            keeps go too.
          </Notice>
          {unanswered.value > 0 && (
            <Notice tone="bad">
              Requests without an answer: {unanswered.value}. They may have run, or still may, and
              this browser will forget them.
            </Notice>
          )}
          <div class="row">
            <Button onPress={() => run(() => keyring.forget().then(restart))}>
              I have the file: remove it
            </Button>
          </div>
        </>
      )}
      {failure}
    </section>
  );
}

export function SettingsScreen({ storage, setup, keyring }: Props): VNode {
  return (
    <>
      <Heading>{setup.settings ? "Settings" : "Connect to a service"}</Heading>
      <Service storage={storage} setup={setup} />
      {keyring.isSaved.value && (
        <>
          <Accounts keyring={keyring} />
          <OwnWallet keyring={keyring} storage={storage} />
        </>
      )}
    </>
  );
}
