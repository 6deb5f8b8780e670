/** What this package throws. A call that is aborted throws its signal's reason instead. */
export class SumacError extends Error {
  override name = "SumacError";
}

/** An argument, an option or a file is wrong. */
export class InputError extends SumacError {
  override name = "InputError";
}

/** A disclosure is not what its caller and this service's operator signed. */
export class InvalidDisclosure extends InputError {
  override name = "InvalidDisclosure";

  constructor(
    message: string,
    /** The rule of docs/trace.md that it breaks, such as `V55`. */
    readonly rule: string,
    /** The id of another service, if the caller signed the request for that one. */
    readonly otherService?: string,
  ) {
    super(message);
  }
}

/** Why a service did not take a call. Only reads get `stale` and `damaged`. */
export type RefusalKind =
  | "invalid"
  | "unauthenticated"
  | "out-of-range"
  | "too-early"
  | "expired"
  | "precondition"
  | "stale"
  | "damaged";

/** The request has not run, by the operator's unsigned word. */
export class Refused extends SumacError {
  override name = "Refused";

  constructor(
    message: string,
    readonly kind: RefusalKind,
  ) {
    super(message);
  }
}

/** An answer was lost, so the request may have run. Submit the same request again. */
export class Unreachable extends SumacError {
  override name = "Unreachable";

  constructor(
    message: string,
    /** Why the last sending was refused, if it was. That says nothing of the earlier ones. */
    readonly refusal?: RefusalKind,
  ) {
    super(message);
  }
}

/** The request may have run, and the service can no longer give its reply. See the trace. */
export class Forgotten extends SumacError {
  override name = "Forgotten";
}

/** The server's answer fails a check. A request may have run. */
export class BadAnswer extends SumacError {
  override name = "BadAnswer";
}
