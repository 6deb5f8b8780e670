import type { VNode } from "preact";
import type { Account } from "../account.js";
import type { Line } from "../history.js";
import { grouped, title, UNCHECKED, type Wording, wordingOf } from "../words.js";
import { Badge, Button, Notice, useAction } from "./parts.js";
import { SaveDisclosure, StoredEntry } from "./stored.js";
import { Facts } from "./values.js";

const UNCHECKED_REJECTION: Wording = { ...UNCHECKED, tone: "bad", title: "Rejected, not checked" };

function Entry({ line, address }: { readonly line: Line; readonly address: string }): VNode {
  const {
    reply,
    standing: { value: standing },
  } = line;
  if (!reply) {
    return (
      <StoredEntry line={line}>
        <Notice tone="bad">
          The service once signed for this, and it no longer holds. Show it to the auditor.
        </Notice>
      </StoredEntry>
    );
  }
  const unchecked = reply.rejected === undefined ? UNCHECKED : UNCHECKED_REJECTION;
  const wording = standing ? wordingOf(standing) : unchecked;
  const isAlarming = standing && !["audited", "pending", "rejected"].includes(standing.status);
  return (
    <li class="stack">
      <div class="row spread">
        <h3>
          {title(reply.method)}{" "}
          <span class="note">
            {reply.caller === address ? "by you" : "by someone else"}, request {grouped(reply.seq)}
          </span>
        </h3>
        <Badge {...wording} />
      </div>
      <Facts reply={reply} />
      {isAlarming && <Notice tone={wording.tone}>{wording.text}</Notice>}
      <SaveDisclosure line={line} />
    </li>
  );
}

export function HistoryList({ account }: { readonly account: Account }): VNode {
  const { run, failure } = useAction();
  const { history, client, auditor, key } = account;
  const [lines, keptAfter] = [history.lines.value, history.keptAfter.value];
  return (
    <section aria-labelledby="history">
      <h2 id="history">History</h2>
      {!client.keepsHistory && (
        <Notice tone="plain">
          This service keeps no history. Only what you send from this browser is listed; payments to
          you are not.
        </Notice>
      )}
      {keptAfter > 0n && (
        <Notice tone="plain">
          The service no longer has requests up to {grouped(keptAfter)}, so some may be missing.
        </Notice>
      )}
      {!auditor && (
        <Notice tone="plain">No auditor is set, so every line is only the service's word.</Notice>
      )}
      {lines.length === 0 ? (
        <p>Nothing yet.</p>
      ) : (
        <>
          <p class="note">
            A line is the service's word until it is audited. Its disclosure shows that one request,
            in full, to whoever you give it.
          </p>
          <ul class="lines">
            {lines.map((line) => (
              <Entry key={line.file} line={line} address={key.address} />
            ))}
          </ul>
        </>
      )}
      {failure}
      <div class="row">
        {history.hasOlder.value && (
          <Button onPress={() => run(() => history.showOlder())}>Show older</Button>
        )}
        {client.keepsHistory && (
          <Button onPress={() => run(() => history.rewind().then(() => location.reload()))}>
            Fetch all again
          </Button>
        )}
      </div>
    </section>
  );
}
