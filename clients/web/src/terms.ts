import type { Method, Values } from "sumac-client";

/** A text that two requests share just if they ask the same. Blindings are drawn anew each time. */
export function termsOf(method: Method, args: Values): string {
  const meant = method.args.filter(({ type }) => type !== "blinding");
  const plain = (_: string, value: unknown): unknown =>
    typeof value === "bigint" ? `${value}` : value;
  return JSON.stringify([method.name, ...meant.map(({ name }) => args[name])], plain);
}
