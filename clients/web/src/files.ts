// The user's files, in and out.

import { InputError } from "sumac-client";

const MAX_FILE_BYTES = 1 << 20;
/** The browser reads the file some time after the click. */
const DOWNLOAD_MS = 60_000;

/** Unlike `Blob.text`, a `FileReader` heeds the byte order mark of UTF-16. */
export function readText(file: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    if (file.size > MAX_FILE_BYTES)
      throw new InputError("this file is too large: the most is 1 MiB");
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new InputError("this cannot be read as a file"));
    reader.readAsText(file);
  });
}

export function save(name: string, text: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MS);
}
