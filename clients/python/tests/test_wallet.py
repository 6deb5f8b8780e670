"""Wallets' files, and the keys of the names that the first release took."""

import hmac
import os
import stat
import unittest
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from stand_in import WALLET

from sumac_client import Key, Wallet
from sumac_client.names import spelled


def key_of(spelling: str) -> bytes:
    message = b"sumac/v1/wallet-key\0" + spelling.encode()
    return Key(hmac.digest(b"\x07" * 32, message, "sha256")).public


class Files(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(TemporaryDirectory()))
        self.path = self.folder / "wallet"

    def test_a_new_wallet_is_private_and_never_replaces_a_file(self) -> None:
        ann = Wallet.create(self.path).address("ann")
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        (link := self.folder / "link").symlink_to("nowhere")
        for taken in (self.path, link):
            self.assertRaisesRegex(FileExistsError, f"{taken}'$", Wallet.create, taken)
        self.assertEqual(Wallet.open(self.path).address("ann"), ann)
        self.assertEqual(set(self.folder.iterdir()), {self.path, link})
        self.assertNotEqual(Wallet.create(self.folder / "other").address("ann"), ann)

    def test_the_contents_are_synced_before_the_name_appears_and_the_folder_after(self) -> None:
        synced = []

        def note(descriptor: int) -> None:
            found = os.fstat(descriptor)
            synced.append((stat.S_ISDIR(found.st_mode) or found.st_size, self.path.exists()))

        with patch.object(os, "fsync", note):
            Wallet.create(self.path)
        self.assertEqual(synced, [(self.path.stat().st_size, False), (True, True)])

    def test_a_failed_write_leaves_nothing(self) -> None:
        with patch.object(os, "fsync", side_effect=OSError(28, "No space left on device")):
            self.assertRaisesRegex(OSError, "No space", Wallet.create, self.path)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_wallet_opens_as_editors_save_it_and_damage_shows_no_secret(self) -> None:
        ann, text = Wallet.create(self.path).address("ann"), self.path.read_text()
        for encoding in ("utf-8-sig", "utf-16"):
            self.path.write_text(text, encoding, newline="\r\n")
            self.assertEqual(Wallet.open(self.path).address("ann"), ann)
        for damaged in (text[:-3], text.replace('"secret": "', '"secret": "11')):
            self.path.write_text(damaged)
            with self.assertRaisesRegex(ValueError, "it is damaged$") as caught:
                Wallet.open(self.path)
            self.assertIsNone(caught.exception.__context__)


class Names(unittest.TestCase):
    def test_a_key_that_only_the_first_release_gave_is_pointed_out_and_can_be_had(self) -> None:
        for text, name in [("O\u2019Brien", "O'Brien"), ("a\u200bb", "ab")]:
            with self.subTest(text), self.assertWarnsRegex(UserWarning, "legacy_key") as caught:
                self.assertEqual(WALLET.key(text).public, key_of(name))
            self.assertEqual(caught.filename, __file__)
            self.assertEqual(WALLET.legacy_key(text).public, key_of(text))
        for text in ["=cmd", "#N/A", "\U0001f642"]:
            self.assertRaisesRegex(ValueError, "legacy_key", WALLET.key, text)
            self.assertEqual(WALLET.legacy_key(text).public, key_of(text))
        self.assertRaisesRegex(ValueError, "did not take", WALLET.legacy_key, "n" * 33)

    def test_a_name_whose_key_all_clients_share_gets_no_warning(self) -> None:
        for text, spelling in [
            (" Jose\u0301\xa0 Li ", "Jos\xe9 Li"),
            ("ann\tlee\n", "ann lee"),
            ("O'Brien", "O'Brien"),
            ("O\u2019Brien" + "n" * 26, "O'Brien" + "n" * 26),
        ]:
            with self.subTest(text), warnings.catch_warnings(action="error"):
                self.assertEqual(WALLET.key(text).public, key_of(spelling))

    def test_nfc_knows_characters_that_are_newer_than_the_interpreter(self) -> None:
        # Unicode 16 composes these two.
        self.assertEqual(spelled("\U000105d2\u0307"), "\U000105c9")

    def test_what_no_release_takes_is_refused_with_its_cause(self) -> None:
        for text, cause in [(" ", "1 to 256"), ("Sumac1x", "address"), ("`" * 33, "U.0060")]:
            self.assertRaisesRegex(ValueError, cause, WALLET.key, text)
