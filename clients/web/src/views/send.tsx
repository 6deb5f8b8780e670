// Choosing a method, filling in its form, and confirming.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Method, Values } from "sumac-client";
import type { Account } from "../account.js";
import { grouped, title } from "../words.js";
import { MethodForm } from "./fields.js";
import { Button, Heading, Labelled, Notice, useAction } from "./parts.js";
import { Address, Fact, Members } from "./values.js";

interface Draft {
  readonly method: Method;
  readonly args: Values;
  /** The `seq` of an accepted request that asked the same. */
  readonly earlier: bigint | undefined;
}

function Review({
  account,
  draft,
  onBack,
}: {
  readonly account: Account;
  readonly draft: Draft;
  readonly onBack: () => void;
}): VNode {
  const { run, failure } = useAction();
  const { method, args, earlier } = draft;
  const isSigning = useSignal(false);
  // Signing may wait for the server. Whoever leaves meanwhile takes the request for unsent.
  const leaving = useMemo(() => new AbortController(), []);
  useEffect(() => () => leaving.abort(), []);
  const back = (): void => {
    leaving.abort();
    onBack();
  };
  const send = async (): Promise<void> => {
    isSigning.value = true;
    await account.send(method, args, leaving.signal).finally(() => {
      isSigning.value = false;
    });
    location.hash = "account";
    // The button must stay dead until this screen has gone.
    await new Promise(() => {});
  };
  return (
    <section>
      <h2>{title(method.name)}</h2>
      <dl>
        <Fact label="Sent by">
          <Address address={account.key.address} />
        </Fact>
        <Members members={method.args} values={args} />
      </dl>
      {method.outputs.length > 0 && (
        <Notice tone="wait">
          This makes public:{" "}
          {method.outputs.map(({ name }) => title(name).toLowerCase()).join(", ")}.
        </Notice>
      )}
      {earlier !== undefined && (
        <Notice tone="wait">
          You have sent the very same before, as request {grouped(earlier)}. This would be a second
          one.
        </Notice>
      )}
      <p class="note">
        Amounts count in the smallest unit. Once it is sent, it cannot be taken back.
      </p>
      <p role="status">{isSigning.value && "Waiting for the service. Nothing is sent yet."}</p>
      {failure}
      <div class="row">
        <Button isPrimary onPress={() => run(send)}>
          Sign and send
        </Button>
        <Button onPress={back}>Change it</Button>
      </div>
    </section>
  );
}

export function SendScreen({ account }: { readonly account: Account }): VNode {
  const { run, failure } = useAction();
  const chosen = useSignal("");
  const draft = useSignal<Draft | undefined>(undefined);
  const { methods } = account.client.schema;
  const method = methods.find(({ name }) => name === chosen.value);
  const review = async (method: Method, args: Values): Promise<void> => {
    draft.value = { method, args, earlier: await account.history.earlier(method, args) };
  };
  return (
    <>
      <Heading>{draft.value ? "Is this right?" : "Send a request"}</Heading>
      {draft.value && (
        <Review
          account={account}
          draft={draft.value}
          onBack={() => {
            draft.value = undefined;
          }}
        />
      )}
      <section hidden={draft.value !== undefined}>
        <Labelled label="What do you want to do?">
          {(ties) => (
            <select
              {...ties}
              onChange={(event) => {
                chosen.value = event.currentTarget.value;
              }}
            >
              <option value="">Choose…</option>
              {methods.map(({ name }) => (
                <option key={name} value={name}>
                  {title(name)}
                </option>
              ))}
            </select>
          )}
        </Labelled>
        {method && (
          <MethodForm
            key={method.name}
            method={method}
            action="Review"
            onArguments={(args) => run(() => review(method, args))}
          />
        )}
        {failure}
      </section>
    </>
  );
}
