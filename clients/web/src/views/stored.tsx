// What the browser holds for an account, shown without the service. Its evidence must not hang on that.

import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { save } from "../files.js";
import { LINES_AT_A_TIME } from "../history.js";
import { newestLines, type Owner, ownedBy, type Storage, type StoredLine } from "../storage.js";
import { grouped } from "../words.js";
import { Button, Notice, useAction } from "./parts.js";

interface LineProps {
  readonly line: StoredLine;
  readonly children?: ComponentChildren;
}

export function SaveDisclosure({ line }: LineProps): VNode {
  return (
    <div class="row">
      <Button onPress={() => save(`${line.seq}.disclosure`, line.file)}>Save disclosure</Button>
    </div>
  );
}

export function StoredEntry({ line, children }: LineProps): VNode {
  return (
    <li class="stack">
      <h3>Request {grouped(BigInt(line.seq))}</h3>
      {children}
      <SaveDisclosure line={line} />
    </li>
  );
}

export function Stored({
  storage,
  owner,
}: {
  readonly storage: Storage;
  readonly owner: Owner;
}): VNode {
  const { run, failure } = useAction();
  const held = useSignal({ lines: [] as StoredLine[], hasOlder: false, unanswered: 0 });
  const showMore = async (): Promise<void> => {
    const wanted = held.value.lines.length + LINES_AT_A_TIME;
    const lines = await newestLines(storage, owner, wanted + 1);
    const unanswered = await storage.count("outbox", ownedBy(owner));
    held.value = { lines: lines.slice(0, wanted), hasOlder: lines.length > wanted, unanswered };
  };
  useEffect(() => run(showMore), []);
  const { lines, hasOlder, unanswered } = held.value;
  return (
    <section aria-labelledby="stored">
      <h2 id="stored">Kept in this browser</h2>
      {unanswered > 0 && (
        <Notice tone="wait">
          Requests without an answer: {unanswered}. They may have run, so do not pay by other means
          yet.
        </Notice>
      )}
      {lines.length === 0 ? (
        <p>No disclosures.</p>
      ) : (
        <ul class="lines">
          {lines.map((line) => (
            <StoredEntry key={line.file} line={line} />
          ))}
        </ul>
      )}
      {failure}
      {hasOlder && (
        <div class="row">
          <Button onPress={() => run(showMore)}>Show older</Button>
        </div>
      )}
    </section>
  );
}
