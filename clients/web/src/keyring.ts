// The browser's one wallet, and the names of its accounts.

import { computed, type ReadonlySignal, signal } from "@preact/signals";
import { InputError, type Key, Wallet } from "sumac-client";
import { save } from "./files.js";
import { DURABLY, type Storage, type StoredWallet, WALLET_STORES } from "./storage.js";

const FIRST_NAME = "main";
const MAX_NAMES = 100;

export class Keyring {
  readonly #storage: Storage;
  /** Tells the other tabs that the wallet is gone. */
  readonly #tabs = new BroadcastChannel("sumac-wallet");
  readonly #stored = signal<StoredWallet | undefined>(undefined);
  /** The first is the one in use. There are none without a wallet. */
  readonly keys: ReadonlySignal<readonly Key[]> = computed(() => {
    const stored = this.#stored.value;
    return stored?.names.map((name) => Wallet.parse(stored.file).key(name)) ?? [];
  });
  /** Whether the wallet's owner has its file. */
  readonly isSaved: ReadonlySignal<boolean> = computed(() => this.#stored.value?.isSaved ?? false);

  private constructor(storage: Storage) {
    this.#storage = storage;
    this.#tabs.onmessage = () => location.reload();
  }

  static async load(storage: Storage): Promise<Keyring> {
    const keyring = new Keyring(storage);
    keyring.#stored.value = await storage.get("wallet", "wallet");
    return keyring;
  }

  create(): Promise<void> {
    return this.#adopt({ file: Wallet.create().toFile(), isSaved: false, names: [FIRST_NAME] });
  }

  open(text: string): Promise<void> {
    return this.#adopt({ file: Wallet.parse(text).toFile(), isSaved: true, names: [FIRST_NAME] });
  }

  /** Hands the wallet's file to its owner. A page is not told whether that works. */
  saveFile(): void {
    if (this.#stored.value) save("sumac.wallet", this.#stored.value.file);
  }

  /** Takes the text of a file as proof that the wallet is saved. */
  confirmSaved(text: string): Promise<void> {
    const file = Wallet.parse(text).toFile();
    return this.#change((stored) => {
      if (file !== stored.file) throw new InputError("that file is another wallet's");
      return { ...stored, isSaved: true };
    });
  }

  /** Goes over to the account of that name. */
  use(typed: string): Promise<void> {
    return this.#change((stored) => {
      const { name } = Wallet.parse(stored.file).key(typed);
      const others = stored.names.filter((other) => other !== name);
      return { ...stored, names: [name, ...others.slice(0, MAX_NAMES - 1)] };
    });
  }

  /** Leaves nothing of the wallet, its requests or its tokens in this browser. */
  async forget(): Promise<void> {
    const change = this.#storage.transaction(WALLET_STORES, "readwrite", DURABLY);
    await Promise.all([
      ...WALLET_STORES.map((name) => change.objectStore(name).clear()),
      change.done,
    ]);
    this.#tabs.postMessage("removed");
    this.#stored.value = undefined;
  }

  async #adopt(wallet: StoredWallet): Promise<void> {
    const change = this.#storage.transaction("wallet", "readwrite", DURABLY);
    const other = await change.store.get("wallet");
    if (other) throw new InputError("another tab has put a wallet here. Reload this one");
    await Promise.all([change.store.add(wallet, "wallet"), change.done]);
    this.#stored.value = wallet;
    // A browser may otherwise clear the storage when its disk is full.
    void navigator.storage?.persist();
  }

  async #change(edit: (stored: StoredWallet) => StoredWallet): Promise<void> {
    const change = this.#storage.transaction("wallet", "readwrite", DURABLY);
    const stored = await change.store.get("wallet");
    if (!stored || stored.file !== this.#stored.value?.file) {
      throw new InputError("another tab has removed this wallet. Reload this one");
    }
    const edited = edit(stored);
    await Promise.all([change.store.put(edited, "wallet"), change.done]);
    this.#stored.value = edited;
  }
}
