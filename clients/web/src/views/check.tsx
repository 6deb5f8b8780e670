// Checking a disclosure that someone has handed over. It needs no wallet.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { type Checked, type Checker, checkFile } from "../checking.js";
import { grouped, moment, sentence, title } from "../words.js";
import { Button, FileField, Heading, Notice } from "./parts.js";
import { Facts } from "./values.js";

function Cautions({ checked }: { readonly checked: Checked }): VNode {
  return (
    <>
      {checked.confirmedBefore !== undefined && (
        <Notice tone="wait">
          You have checked this same request before, on {moment(checked.confirmedBefore)}. It counts
          only once.
        </Notice>
      )}
      {checked.audit?.onePartyKeys && (
        <Notice tone="wait">
          One party made this service's proof keys, and could forge proofs. The audit is worth only
          your trust in that party.
        </Notice>
      )}
      <h3>Before you act on it</h3>
      <ul class="cautions">
        <li>
          See that the kind of request, the addresses and the amounts are those that you expect.
        </li>
        <li>Amounts count in the smallest unit: 250 may be 2.50.</li>
        <li>Anyone can pass the file on. It does not show who gave it to you.</li>
        <li>It may have been shown before. Keep a note of each request's id.</li>
      </ul>
    </>
  );
}

function Verdict({
  checked,
  onAgain,
}: {
  readonly checked: Checked;
  readonly onAgain: () => void;
}): VNode {
  const { wording, reply, audit, detail } = checked;
  return (
    <section class={`verdict ${wording.tone}`}>
      <h2>{wording.title}</h2>
      <p>{wording.text}</p>
      {detail && (
        <p class="note">
          <bdi>{sentence(detail)}</bdi>
        </p>
      )}
      {reply && (
        <>
          <h3>
            {title(reply.method)} <span class="note">request {grouped(reply.seq)}</span>
          </h3>
          <Facts reply={reply} />
          <p class="note">
            Its id is <code>{reply.request}</code>.
          </p>
        </>
      )}
      {audit && (
        <p class="note">
          On {moment(1000 * Number(audit.time))}, the auditor had checked all requests up to{" "}
          {grouped(audit.through)}.
        </p>
      )}
      {wording.tone === "good" && <Cautions checked={checked} />}
      {wording.tone === "wait" && (
        <div class="row">
          <Button onPress={onAgain}>Check again</Button>
        </div>
      )}
    </section>
  );
}

export function CheckScreen({ checker }: { readonly checker: Checker }): VNode {
  const shown = useSignal<{ file: File; checked?: Checked } | undefined>(undefined);
  const check = async (file: File): Promise<void> => {
    const asked = { file };
    shown.value = asked;
    const checked = await checkFile(checker, file);
    // A verdict must never stand under the name of a later file.
    if (shown.value === asked) shown.value = { file, checked };
  };
  useEffect(() => {
    const leaving = new AbortController();
    const drop = (event: DragEvent): void => {
      event.preventDefault();
      const file = event.dataTransfer?.files[0];
      if (file) void check(file);
    };
    addEventListener("dragover", (event) => event.preventDefault(), leaving);
    addEventListener("drop", drop, leaving);
    return () => leaving.abort();
  }, [checker]);
  const current = shown.value;
  const result = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (current?.checked) result.current?.scrollIntoView();
  }, [current]);
  return (
    <>
      <Heading>Check a disclosure</Heading>
      <section class="drop">
        <p>
          A disclosure is a file that shows one request, such as a payment. Drop one on this page to
          learn whether it is true.
        </p>
        <FileField
          label="Or choose the file"
          hint="It stays in this browser. The service learns only the request's number."
          onFile={check}
        />
      </section>
      <div class="stack" role="status" ref={result}>
        {current && (
          <p>
            {current.checked ? "The verdict on" : "Checking"}{" "}
            <bdi>
              <code>{current.file.name}</code>
            </bdi>
          </p>
        )}
        {current?.checked && (
          <Verdict checked={current.checked} onAgain={() => check(current.file)} />
        )}
      </div>
    </>
  );
}
