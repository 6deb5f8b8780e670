// A form for a method's arguments, from its schema.

import { useSignal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Member, Method, Type, Values } from "sumac-client";
import { childPath, isScalar, partsOf, readArguments, type Scalar } from "../typed.js";
import { title } from "../words.js";
import { Form, Labelled, TextField } from "./parts.js";

interface Place {
  readonly path: string;
  readonly problems: ReadonlyMap<string, string>;
}

interface FieldProps<T> extends Place {
  readonly label: string;
  readonly type: T;
}

function hintFor(type: Exclude<Scalar, "bool" | { enum: unknown }>): string {
  if (type === "address") return "An address, which starts with sumac1.";
  if (type === "code") return "A code of up to 6 characters, such as USD. Capitals matter.";
  if (type === "blinding")
    return "Leave it empty to have a random one drawn, unless you were given one.";
  if (type === "field") return "0x and 64 hexadecimal digits, or a whole number.";
  if ("bytes" in type) return `${2 * type.bytes} hexadecimal digits.`;
  if ("text" in type) return `Up to ${type.text} characters, without accents.`;
  return "A whole number. Amounts count in the smallest unit, such as cents.";
}

function Box({
  label,
  path,
  onTick,
}: {
  label: string;
  path: string;
  onTick?: (isTicked: boolean) => void;
}): VNode {
  return (
    <label class="row">
      <input
        type="checkbox"
        name={path}
        onChange={(event) => onTick?.(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

function ScalarField({ label, type, path, problems }: FieldProps<Scalar>): VNode {
  const problem = problems.get(path);
  if (type === "bool") return <Box label={label} path={path} />;
  if (typeof type !== "string" && "enum" in type) {
    return (
      <Labelled label={label} problem={problem}>
        {(ties) => (
          <select {...ties} name={path}>
            <option value="">Choose…</option>
            {type.enum.map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
      </Labelled>
    );
  }
  const isNumeric = typeof type !== "string" && "uint" in type;
  return (
    <TextField
      label={label}
      name={path}
      hint={hintFor(type)}
      problem={problem}
      isNumeric={isNumeric}
    />
  );
}

function OptionField({ label, type, path, problems }: FieldProps<Type>): VNode {
  const isGiven = useSignal(false);
  return (
    <>
      <Box
        label={`Set “${label}”`}
        path={path}
        onTick={(isTicked) => {
          isGiven.value = isTicked;
        }}
      />
      {isGiven.value && (
        <Field label={label} type={type} path={childPath(path, 0)} problems={problems} />
      )}
    </>
  );
}

function Field({ type, ...rest }: FieldProps<Type>): VNode {
  if (isScalar(type)) return <ScalarField type={type} {...rest} />;
  if ("option" in type) return <OptionField type={type.option} {...rest} />;
  return (
    <fieldset>
      <legend>{rest.label}</legend>
      <Fields members={partsOf(type)} {...rest} />
    </fieldset>
  );
}

function Fields({
  members,
  path,
  problems,
}: Place & { readonly members: readonly Member[] }): VNode {
  const field = ({ name, type }: Member, index: number): VNode => (
    <Field
      key={name}
      label={title(name)}
      type={type}
      path={childPath(path, index)}
      problems={problems}
    />
  );
  return <>{members.map(field)}</>;
}

interface MethodFormProps {
  readonly method: Method;
  /** The text of its button. */
  readonly action: string;
  readonly onArguments: (args: Values) => void;
}

export function MethodForm({ method, action, onArguments }: MethodFormProps): VNode {
  const problems = useSignal<ReadonlyMap<string, string>>(new Map());
  const submitted = useRef<HTMLFormElement | undefined>(undefined);
  useEffect(() => {
    submitted.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus();
  }, [problems.value]);
  const submit = (form: HTMLFormElement): void => {
    const entries = new FormData(form);
    const reading = readArguments(method.args, (path) => entries.get(path)?.toString());
    submitted.current = form;
    problems.value = reading.problems;
    if (reading.args) onArguments(reading.args);
  };
  return (
    <Form onSubmit={submit}>
      <p>
        <bdi>{method.doc}</bdi>
      </p>
      <Fields members={method.args} path="" problems={problems.value} />
      <div class="row">
        <button type="submit" class="primary">
          {action}
        </button>
      </div>
    </Form>
  );
}
