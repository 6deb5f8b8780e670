// Values and requests, as text. Nothing here or elsewhere makes markup or a link of what a service says.

import { bytesToHex } from "@noble/hashes/utils.js";
import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Key, Member, Reply, Type, Value, Values } from "sumac-client";
import { isScalar, partsOf } from "../typed.js";
import { grouped, moment, title } from "../words.js";

/** The wallet's own accounts, which are named wherever their addresses stand. */
export const OwnKeys = createContext<readonly Key[]>([]);

export function Address({ address }: { readonly address: string }): VNode {
  const own = useContext(OwnKeys).find((key) => key.address === address);
  return (
    <>
      <code>{address}</code>
      {own && (
        <span class="note">
          {" "}
          (you: <bdi>{own.name}</bdi>)
        </span>
      )}
    </>
  );
}

export function Shown({ type, value }: { readonly type: Type; readonly value: Value }): VNode {
  if (!isScalar(type)) {
    if (!("option" in type))
      return (
        <dl>
          <Members members={partsOf(type)} values={value as Values} />
        </dl>
      );
    return value === null ? <i>not set</i> : <Shown type={type.option} value={value} />;
  }
  if (type === "address") return <Address address={value as string} />;
  if (type === "field" || type === "blinding") {
    return <code>0x{(value as bigint).toString(16).padStart(64, "0")}</code>;
  }
  if (value instanceof Uint8Array) return <code>0x{bytesToHex(value)}</code>;
  if (typeof value === "boolean") return <span>{value ? "yes" : "no"}</span>;
  return <bdi>{typeof value === "bigint" ? grouped(value) : (value as string)}</bdi>;
}

export function Fact({
  label,
  children,
}: {
  readonly label: string;
  readonly children: ComponentChildren;
}): VNode {
  return (
    <div>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Members({
  members,
  values,
}: {
  readonly members: readonly Member[];
  readonly values: Values;
}): VNode {
  const fact = ({ name, type }: Member): VNode => (
    <Fact key={name} label={title(name)}>
      <Shown type={type} value={values[name] ?? null} />
    </Fact>
  );
  return <>{members.map(fact)}</>;
}

function isEmpty(type: Type): boolean {
  return typeof type !== "string" && "struct" in type && type.struct.length === 0;
}

/** Who asked what, and the answer. */
export function Facts({ reply }: { readonly reply: Reply }): VNode {
  const { definition, result, rejected, time } = reply;
  return (
    <dl>
      <Fact label="Sent by">
        <Address address={reply.caller} />
      </Fact>
      <Members members={definition.args} values={reply.args} />
      {rejected !== undefined && <Fact label="Rejected">{title(rejected)}</Fact>}
      {result !== undefined && !isEmpty(definition.result) && (
        <Fact label="Result">
          <Shown type={definition.result} value={result} />
        </Fact>
      )}
      {time !== undefined && <Fact label="Ran at">{moment(1000 * Number(time))}</Fact>}
    </dl>
  );
}
