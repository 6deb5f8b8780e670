/** Bytes from outside break a rule of docs/trace.md. Who is at fault is for the catcher to say. */
export class Violation extends Error {
  constructor(
    readonly rule: string,
    message: string,
  ) {
    super(message);
  }
}

export function demand(holds: boolean, rule: string, otherwise: string): asserts holds {
  if (!holds) throw new Violation(rule, otherwise);
}

/** Runs `check`, and throws what `blame` makes of a violation. */
export function blaming<T>(blame: (violation: Violation) => Error, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof Violation ? blame(error) : error;
  }
}
