// Small parts that several screens have.

import { useSignal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { explain, sentence, type Tone, type Wording } from "../words.js";

interface Parent {
  readonly children: ComponentChildren;
}

/** A screen's heading. It takes the focus, so that keys and screen readers go on from there. */
export function Heading({ children: text }: { readonly children: string }): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${text} · Sumac`;
    heading.current?.focus();
  }, [text]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {text}
    </h1>
  );
}

export function Notice({ tone, children }: Parent & { readonly tone: Tone }): VNode {
  return (
    <p class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </p>
  );
}

export function Badge({ tone, title }: Wording): VNode {
  return <span class={`badge ${tone}`}>{title}</span>;
}

export function Button(
  props: Parent & { readonly onPress: () => void; readonly isPrimary?: boolean },
): VNode {
  return (
    <button
      type="button"
      class={props.isPrimary ? "primary" : undefined} // The first half of a double click may have brought this button under the pointer.
      onClick={(event) => event.detail < 2 && props.onPress()}
    >
      {props.children}
    </button>
  );
}

/** What ties a control to its label and its hint. */
interface Ties {
  readonly id: string;
  readonly "aria-describedby": string;
  readonly "aria-invalid": boolean;
}

interface LabelledProps {
  readonly label: string;
  readonly hint?: string | undefined;
  /** It takes the hint's place. */
  readonly problem?: string | undefined;
}

export function Labelled(
  props: LabelledProps & { readonly children: (ties: Ties) => VNode },
): VNode {
  const { label, hint, problem } = props;
  const id = useId();
  return (
    <div class={problem ? "field bad" : "field"}>
      <label for={id}>{label}</label>
      {props.children({
        id,
        "aria-describedby": `${id}-hint`,
        "aria-invalid": problem !== undefined,
      })}
      <p class="note" id={`${id}-hint`}>
        {problem ? sentence(problem) : hint}
      </p>
    </div>
  );
}

interface TextProps extends LabelledProps {
  readonly name: string;
  readonly initial?: string | undefined;
  readonly isSecret?: boolean;
  readonly isNumeric?: boolean;
}

/** Browsers would correct what is typed, remember it, or send it to a spelling service. */
export function TextField({ name, initial, isSecret, isNumeric, ...labelled }: TextProps): VNode {
  return (
    <Labelled {...labelled}>
      {(ties) => (
        <input
          {...ties}
          name={name}
          defaultValue={initial}
          {...(isSecret ? { type: "password" } : { type: "text" })}
          inputMode={isNumeric ? "numeric" : undefined}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
        />
      )}
    </Labelled>
  );
}

export function FileField({
  onFile,
  ...labelled
}: LabelledProps & { readonly onFile: (file: File) => void }): VNode {
  const take = (input: HTMLInputElement): void => {
    const file = input.files?.[0];
    // So that the same file can be chosen again.
    input.value = "";
    if (file) onFile(file);
  };
  return (
    <Labelled {...labelled}>
      {(ties) => <input {...ties} type="file" onChange={(event) => take(event.currentTarget)} />}
    </Labelled>
  );
}

export function Form({
  onSubmit,
  children,
}: Parent & { readonly onSubmit: (form: HTMLFormElement) => void }): VNode {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

export interface Action {
  /** Does nothing while the last work is under way, so that a double click counts once. */
  run(work: () => Promise<unknown>): void;
  /** Why the last work failed, if it did. */
  readonly failure: VNode | undefined;
}

export function useAction(): Action {
  const isBusy = useRef(false);
  const problem = useSignal<string | undefined>(undefined);
  const run = async (work: () => Promise<unknown>): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    problem.value = undefined;
    try {
      await work();
    } catch (error) {
      problem.value = explain(error);
    }
    isBusy.current = false;
  };
  return { run, failure: problem.value ? <Notice tone="bad">{problem.value}</Notice> : undefined };
}
