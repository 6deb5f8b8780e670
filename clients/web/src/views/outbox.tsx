import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import type { Outbox, Outgoing } from "../outbox.js";
import { fate, RESENDING_IS_SAFE, title, type Wording } from "../words.js";
import { Badge, Button, Notice, useAction } from "./parts.js";
import { Members } from "./values.js";

const SENDING: Wording = {
  tone: "wait",
  title: "Sending",
  text: "It is safe to reload or to close this page.",
};
const HELD: Wording = {
  tone: "wait",
  title: "No answer",
  text: RESENDING_IS_SAFE,
};

function Entry({ outbox, entry }: { readonly outbox: Outbox; readonly entry: Outgoing }): VNode {
  const { run, failure } = useAction();
  const isGivingUp = useSignal(false);
  const {
    request,
    progress: { value: progress },
  } = entry;
  const wording =
    progress.is === "failed"
      ? fate(progress.error)
      : { ...(progress.is === "held" ? HELD : SENDING), mayRun: true };
  const giveUp = (): void => {
    if (isGivingUp.value || !wording.mayRun) run(() => outbox.drop(entry));
    else isGivingUp.value = true;
  };
  return (
    <li class="stack">
      <div class="row spread">
        <h3>{title(request.method)}</h3>
        <Badge {...wording} />
      </div>
      <dl>
        <Members members={request.definition.args} values={request.args} />
      </dl>
      <p role="status">
        <bdi>{wording.text}</bdi>
      </p>
      {failure}
      {isGivingUp.value && (
        <Notice tone="bad">
          Giving up does not cancel it. If it has run, or still does, a new request would pay twice.
        </Notice>
      )}
      {progress.is !== "sending" && (
        <div class="row">
          {wording.mayRun && (
            <Button isPrimary onPress={() => run(() => outbox.send(entry))}>
              Send again
            </Button>
          )}
          <Button onPress={giveUp}>
            {isGivingUp.value ? "Give up all the same" : wording.mayRun ? "Give up" : "Dismiss"}
          </Button>
        </div>
      )}
    </li>
  );
}

export function Unanswered({ outbox }: { readonly outbox: Outbox }): VNode | null {
  const entries = outbox.entries.value;
  if (entries.length === 0) return null;
  return (
    <section aria-labelledby="unanswered">
      <h2 id="unanswered">Not answered yet</h2>
      <ul class="lines">
        {entries.map((entry) => (
          <Entry key={entry.stored.id} outbox={outbox} entry={entry} />
        ))}
      </ul>
    </section>
  );
}
