import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Reply } from "sumac-client";
import type { Account } from "../account.js";
import { explainBriefly, title } from "../words.js";
import { BalanceList } from "./balances.js";
import { HistoryList } from "./history.js";
import { Unanswered } from "./outbox.js";
import { Button, Heading, Notice, useAction } from "./parts.js";

function OwnAddress({ address }: { readonly address: string }): VNode {
  const { run, failure } = useAction();
  const isCopied = useSignal(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(address);
    isCopied.value = true;
  };
  return (
    <section aria-labelledby="address">
      <h2 id="address">Your address</h2>
      <div class="row spread">
        <code>{address}</code>
        {isSecureContext && (
          <Button onPress={() => run(copy)}>{isCopied.value ? "Copied" : "Copy"}</Button>
        )}
      </div>
      {failure}
      <p class="note">
        Give it to whoever pays you. It lets nobody spend your money or see your balance.
      </p>
    </section>
  );
}

function outcome({ method, seq, rejected }: Reply): string {
  const verdict =
    rejected === undefined ? "accepted" : `rejected: ${title(rejected).toLowerCase()}`;
  return `${title(method)}, request ${seq}, was ${verdict}.`;
}

export function AccountScreen({ account }: { readonly account: Account }): VNode {
  const problems = Object.values(account.problems.value).filter((error) => error !== undefined);
  const [news, answer] = [account.news.value, account.outbox.answer.value];
  return (
    <>
      <Heading>{`Account: ${account.key.name}`}</Heading>
      {[...new Set(problems.map(explainBriefly))].map((text) => (
        <Notice key={text} tone="bad">
          What is shown may be out of date. <bdi>{text}</bdi>
        </Notice>
      ))}
      <p class="unseen" role="status">
        {news && outcome(news)}
      </p>
      {answer && (
        <Notice tone={answer.rejected === undefined ? "plain" : "bad"}>{outcome(answer)}</Notice>
      )}
      <Unanswered outbox={account.outbox} />
      <OwnAddress address={account.key.address} />
      <BalanceList balances={account.balances} />
      <HistoryList account={account} />
    </>
  );
}
