// The page of a Sumac service's customers. `App` has its screens, and `Account` all that moves money.

import { render } from "preact";
import { Keyring } from "./keyring.js";
import { loadSettings } from "./settings.js";
import { openStorage } from "./storage.js";
import { App } from "./views/app.js";
import { Notice } from "./views/parts.js";
import { explain } from "./words.js";

async function start(): Promise<void> {
  // Another site could lay its own words over the buttons.
  if (window.top !== window.self) throw new Error("This page does not work inside another");
  const storage = await openStorage();
  const [keyring, setup] = await Promise.all([Keyring.load(storage), loadSettings(storage)]);
  render(<App storage={storage} keyring={keyring} setup={setup} />, document.body);
}

start().catch((error: unknown) =>
  render(<Notice tone="bad">{explain(error)}</Notice>, document.body),
);
