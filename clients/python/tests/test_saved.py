"""Requests and disclosures that are saved, pickled or copied."""

import copy
import json
import pickle
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mock_server import EXPIRED, LOST, NO_TOKEN, ServerTest
from stand_in import SERVICE

from sumac_client import Disclosure, Refused, Request, Unreachable

STORED: dict[str, Callable[[Request], Request]] = {
    "json": lambda it: Request.from_json(it.to_json(), service=SERVICE.hex()),
    "pickle": lambda it: pickle.loads(pickle.dumps(it)),
}
COPIED: dict[str, Callable[[Request], Request]] = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "replace": replace,
}


class Saved(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.path = Path(self.enterContext(TemporaryDirectory()), "file")

    def test_a_saved_request_is_private_and_another_client_sends_it(self) -> None:
        (request := self.sign()).save(self.path)
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        text = self.path.read_text().replace("\n", "\r\n")
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.path.write_text(text, encoding)
            self.assertEqual(loaded := Request.open(self.path, service=SERVICE.hex()), request)
            self.assertEqual(self.connect().submit(loaded).seq, 1)

    def test_a_bad_saved_request_is_refused_without_showing_it(self) -> None:
        stored = json.loads(self.sign().to_json())
        for text, service, cause in [
            (json.dumps(stored), "11" * 32, "not signed by its caller for this service"),
            (json.dumps(stored), "11", "64 hexadecimal digits"),
            (json.dumps(stored)[:-1], SERVICE.hex(), "damaged"),
            (json.dumps(stored | {"arguments": stored["blinding"]}), SERVICE.hex(), "damaged"),
            (json.dumps(stored | {"blinding": "AAAA"}), SERVICE.hex(), "blinding is cut short"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(ValueError, cause) as caught:
                Request.from_json(text, service=service)
            self.assertNotIn(stored["blinding"], repr(caught.exception))
            self.assertIsNone(caught.exception.__context__)

    def test_only_an_expiry_settles_a_stored_request_or_its_original(self) -> None:
        for how, store in STORED.items():
            for twin in (request := self.sign(), store(request)):
                self.server.cue("Submit", [NO_TOKEN, EXPIRED])
                with self.subTest(how):
                    self.assertEqual(twin, request)
                    self.assertRaises(Unreachable, self.client.submit, twin)
                    self.assertRaises(Refused, self.client.submit, twin)

    def test_a_request_that_is_put_together_from_its_fields_may_have_run(self) -> None:
        request = self.sign()
        self.server.cue("Submit", [NO_TOKEN])
        with self.assertRaises(Unreachable):
            self.client.submit(Request(request.id, request.method, request.expiry, request.message))

    def test_a_copy_knows_what_became_of_its_original(self) -> None:
        for how, make in COPIED.items():
            twin = make(request := self.sign())
            self.server.cue("Submit", [NO_TOKEN, LOST, NO_TOKEN, NO_TOKEN])
            with self.subTest(how):
                self.assertRaises(Refused, self.client.submit, twin)
                self.assertRaises(Unreachable, self.client.submit, request)
                self.assertRaises(Unreachable, self.client.submit, twin)

    def test_a_disclosure_is_private_never_replaced_and_comes_back(self) -> None:
        reply = self.client.submit(self.sign())
        reply.disclosure.save(self.path)
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        self.assertRaises(FileExistsError, reply.disclosure.save, self.path)
        self.assertEqual(pickle.loads(pickle.dumps(reply)).disclosure, reply.disclosure)
        text = self.path.read_text()
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.path.write_text(text, encoding, newline="\r\n")
            self.assertEqual(Disclosure.open(self.path), reply.disclosure)

    def test_a_disclosure_file_that_could_mislead_a_person_is_refused(self) -> None:
        self.client.submit(self.sign()).disclosure.save(self.path)
        stored = json.loads(self.path.read_text())
        lies = [{"seq": 2}, {"seq": True}, {"method": "issue"}, {"caller": "ann"}, {"service": ""}]
        texts = [json.dumps(stored | lie) for lie in [*lies, {"amount": 9}, {"note": None}]]
        for text in [*texts, '{"seq": 2,' + json.dumps(stored)[1:], " " * (1 << 20) + "{}"]:
            self.path.write_text(text)
            with self.assertRaisesRegex(ValueError, "altered|damaged|too large"):
                Disclosure.open(self.path)
