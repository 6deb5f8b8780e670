import type { VNode } from "preact";
import type { Method, Values } from "sumac-client";
import type { Balance, Balances } from "../balances.js";
import { grouped, title } from "../words.js";
import { MethodForm } from "./fields.js";
import { Button, useAction } from "./parts.js";
import { Shown } from "./values.js";

function Row({
  balance,
  onHide,
}: {
  readonly balance: Balance;
  readonly onHide: () => void;
}): VNode {
  const { definition, args, answer } = balance;
  return (
    <li class="row spread">
      <div>
        <div class="row">
          <span class="note">{title(definition.name)}</span>
          {definition.args.map(({ name, type }) => (
            <Shown key={name} type={type} value={args[name] ?? null} />
          ))}
        </div>
        <div class="figure">
          {answer.rejected === undefined ? (
            <Shown type={definition.result} value={answer.result ?? null} />
          ) : (
            title(answer.rejected)
          )}
        </div>
      </div>
      {definition.args.length > 0 && <Button onPress={onHide}>Hide</Button>}
    </li>
  );
}

export function BalanceList({ balances }: { readonly balances: Balances }): VNode | null {
  const { run, failure } = useAction();
  const [rows, { queries }] = [balances.rows.value, balances];
  if (queries.length === 0) return null;
  const watch = (method: Method, args: Values): void =>
    run(() => balances.watch({ method: method.name, args }));
  return (
    <section aria-labelledby="balances">
      <h2 id="balances">Balances</h2>
      {rows[0] ? (
        <>
          <p class="note">
            The service's word, as of request {grouped(rows[0].answer.asOf)}. No audit covers these
            figures.
          </p>
          <ul class="lines">
            {rows.map((row) => (
              <Row key={row.terms} balance={row} onHide={() => run(() => balances.hide(row))} />
            ))}
          </ul>
        </>
      ) : (
        <p>None to show yet.</p>
      )}
      {failure}
      {queries
        .filter(({ args }) => args.length > 0)
        .map((method) => (
          <details key={method.name}>
            <summary>Look up: {title(method.name).toLowerCase()}</summary>
            <MethodForm method={method} action="Show" onArguments={(args) => watch(method, args)} />
          </details>
        ))}
    </section>
  );
}
