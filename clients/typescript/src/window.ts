import { InputError } from "./errors.js";
import type { Method } from "./schema.js";
import type { Terms } from "./signed-request.js";
import { integer } from "./values.js";

const SECONDS_BEFORE = 60n;
const SECONDS_AFTER = 300;
/** The end of the year 9999. A later time was most likely given in milliseconds. */
const MAX_TIME = 253_402_300_799n;

/** When a timed request may run, in seconds since 1970. Both ends are allowed. */
export interface Window {
  /** By default a minute ago. */
  readonly earliest?: bigint | number | undefined;
  /** By default five minutes after now, or after `earliest` if that is later. */
  readonly latest?: bigint | number | undefined;
}

export function secondsNow(): bigint {
  return BigInt(Math.floor(Date.now() / 1000));
}

export function windowFor(method: Method, asked: Window | undefined): Terms["window"] {
  if (!method.timed) {
    if (asked) throw new InputError(`${method.name} does not read the time, so it has no window`);
    return undefined;
  }
  if (asked !== undefined && typeof asked !== "object") {
    throw new InputError("a window is an object, with earliest, latest or both");
  }
  const now = secondsNow();
  const seconds = (time: unknown, end: string): bigint =>
    integer(time, 0n, MAX_TIME, `the ${end} time, in seconds`);
  const earliest = seconds(asked?.earliest ?? now - SECONDS_BEFORE, "earliest");
  const start = Math.max(Number(earliest), Number(now));
  const latest = seconds(asked?.latest ?? start + SECONDS_AFTER, "latest");
  if (latest < earliest) throw new InputError("the window's latest time is before its earliest");
  return { earliest, latest };
}
