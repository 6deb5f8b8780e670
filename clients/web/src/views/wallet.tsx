// Getting a wallet into the browser, and a copy out.

import type { VNode } from "preact";
import { readText } from "../files.js";
import type { Keyring } from "../keyring.js";
import { Button, FileField, Heading, Notice, useAction } from "./parts.js";

export function NoWallet({ keyring }: { readonly keyring: Keyring }): VNode {
  const { run, failure } = useAction();
  return (
    <>
      <Heading>Your wallet</Heading>
      {failure}
      <section>
        <h2>New here?</h2>
        <p>
          A wallet is a secret that signs your requests. It is made in this browser, and is never
          sent anywhere.
        </p>
        <div class="row">
          <Button isPrimary onPress={() => run(() => keyring.create())}>
            Create a wallet
          </Button>
        </div>
      </section>
      <section>
        <h2>Have one already?</h2>
        <FileField
          label="Open a wallet's file"
          hint="This browser keeps it until you remove it. If your account has a name, enter that under Settings."
          onFile={(file) => run(async () => keyring.open(await readText(file)))}
        />
      </section>
      <p>
        You need no wallet to <a href="#check">check a disclosure</a>.
      </p>
    </>
  );
}

/** No address is shown before this, so that no money goes to a wallet of which there is one copy. */
export function UnsavedWallet({ keyring }: { readonly keyring: Keyring }): VNode {
  const { run, failure } = useAction();
  return (
    <>
      <Heading>Save your wallet</Heading>
      <section>
        <p>
          If this browser's data is cleared, the file is the only way back to your money. Nobody can
          make it again for you.
        </p>
        <Notice tone="wait">
          Whoever has the file can spend from the wallet. Keep it private.
        </Notice>
        <div class="row">
          <Button isPrimary onPress={() => keyring.saveFile()}>
            Save the wallet's file
          </Button>
        </div>
        <FileField
          label="Then choose the saved file"
          hint="That shows that you have it."
          onFile={(file) => run(async () => keyring.confirmSaved(await readText(file)))}
        />
        {failure}
      </section>
    </>
  );
}
