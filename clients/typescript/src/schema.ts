/** A type, as a schema's JSON has it. A tuple is a struct whose members are named `0`, `1`, … */
export type Type =
  | "bool"
  | "code"
  | "address"
  | "field"
  | "blinding"
  | { readonly uint: number }
  | { readonly int: number }
  | { readonly bytes: number }
  | { readonly text: number }
  | { readonly enum: readonly string[] }
  | { readonly option: Type }
  | { readonly struct: readonly Member[] }
  | { readonly array: readonly [Type, number] };

export interface Member {
  readonly name: string;
  readonly type: Type;
}

export interface Method {
  readonly name: string;
  readonly doc: string;
  readonly args: readonly Member[];
  readonly result: Type;
  /** Why it may reject a request. */
  readonly reasons: readonly string[];
  /** What it publishes in the trace. */
  readonly outputs: readonly (Member & { readonly role: string })[];
  /** Whether it reads the time. */
  readonly timed?: boolean;
}

export interface Schema {
  readonly name: string;
  readonly params: readonly Member[];
  readonly methods: readonly Method[];
}
