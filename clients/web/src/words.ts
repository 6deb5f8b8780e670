// What the page says of names, errors and standings.

import { BadAnswer, Forgotten, Refused, type Standing, Unreachable } from "sumac-client";

export type Tone = "good" | "wait" | "bad" | "plain";

export interface Wording {
  readonly tone: Tone;
  readonly title: string;
  readonly text: string;
}

const NEEDS_TOKEN = "The service wants an access token. Enter yours under Settings.";

export const RESENDING_IS_SAFE =
  "The request may have run. Sending it again is safe: it never runs twice.";

function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function sentence(text: string): string {
  return capitalised(text) + (text.endsWith(".") ? "" : ".");
}

/** `max_fee` and `InsufficientFunds` as words, and a tuple's `0` as its first part. */
export function title(name: string): string {
  if (/^\d+$/.test(name)) return `Part ${Number(name) + 1}`;
  return capitalised(name.replace(/(?<=[a-z0-9])(?=[A-Z])|[_-]/g, " ").toLowerCase());
}

/** In threes, with spaces that no language takes for a decimal mark. */
export function grouped(number: bigint): string {
  return number.toLocaleString("en").replaceAll(",", "\u202f");
}

export function moment(milliseconds: number): string {
  return new Date(milliseconds).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "long",
  });
}

export function explain(error: unknown): string {
  const refusal =
    error instanceof Refused ? error.kind : error instanceof Unreachable && error.refusal;
  if (refusal === "unauthenticated") return NEEDS_TOKEN;
  const message = error instanceof Error ? error.message : String(error);
  if (error instanceof Refused) return `The service says: “${message}”`;
  if (error instanceof BadAnswer) return `The server's answer cannot be trusted: ${message}.`;
  return sentence(message);
}

/** For a service that has been reached before, where the cause is of no use to a customer. */
export function explainBriefly(error: unknown): string {
  const isSilent = error instanceof Unreachable && error.refusal === undefined;
  return isSilent ? "The service does not answer." : explain(error);
}

/** What became of a request whose sending ended in `error`. */
export function fate(error: unknown): Wording & { readonly mayRun: boolean } {
  const why = explainBriefly(error);
  if (error instanceof Refused && error.kind === "expired") {
    const text =
      "The service says that it did not run in time, and now never will. Before you make a new request, see that your balance and history agree.";
    return { tone: "bad", title: "Expired", text, mayRun: false };
  }
  if (error instanceof Refused) {
    return { tone: "bad", title: "Turned away", text: why, mayRun: true };
  }
  const advice =
    error instanceof Forgotten
      ? "The request may have run. Ask the operator before you make a new request."
      : RESENDING_IS_SAFE;
  return { tone: "wait", title: "No answer", text: `${why} ${advice}`, mayRun: true };
}

export const UNCHECKED: Wording = {
  tone: "plain",
  title: "Not checked",
  text: "The sender and the service signed this, but it has not been held against an audit. So it is only the service's word.",
};

function rejection(isAudited: boolean): Wording {
  const [title, doubt] = isAudited
    ? ["Rejected, audited", "The auditor has checked that."]
    : ["Rejected, not audited yet", "So the service says; the auditor has not checked that yet."];
  return {
    tone: "bad",
    title,
    text: `This request was rejected: nothing was paid or changed. ${doubt}`,
  };
}

export function wordingOf(standing: Standing): Wording {
  switch (standing.status) {
    case "audited":
      return {
        tone: "good",
        title: "Audited",
        text: "This request was accepted and ran exactly as shown. The auditor has checked its proof.",
      };
    case "pending":
      return {
        tone: "wait",
        title: "Not audited yet",
        text: "The service says that it accepted this request, but the auditor has not checked it yet. Do not rely on it until then.",
      };
    case "rejected":
      return rejection(standing.audited);
    case "contradicted":
      return {
        tone: "bad",
        title: "Broken promise",
        text: "The service signed for this request, but its audited record has something else. Keep the disclosure, and show it to the auditor.",
      };
    case "invalid":
      return standing.otherService === undefined
        ? {
            tone: "bad",
            title: "Not genuine",
            text: "This is not what the sender and the service signed. It has been altered or forged: do not rely on it.",
          }
        : {
            tone: "bad",
            title: "Not from this service",
            text: "This file names another service, so it shows nothing about this one.",
          };
    case "unknown":
      return {
        tone: "wait",
        title: "Cannot be checked",
        text: "The auditor's attestation or the server's proof is faulty, so nothing is known of this request. Do not rely on it.",
      };
  }
}
