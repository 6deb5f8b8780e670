"""The package, beside others and beside its first release."""

import inspect
import unittest
from pathlib import Path

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto

from sumac_client import Reply, Request, service_pb2

FOLDER = Path(__file__).parents[1]


class Package(unittest.TestCase):
    def test_the_messages_clash_with_no_other_package_and_no_other_stubs(self) -> None:
        self.assertEqual(service_pb2.DESCRIPTOR.name, "sumac/v1/service.proto")
        self.assertEqual(service_pb2.SubmitRequest.__module__, "sumac_client.service_pb2")
        own = [DescriptorProto(name="SubmitRequest")]
        for other in [
            FileDescriptorProto(name="service.proto", package="other"),
            FileDescriptorProto(
                name="sumac/v1/service.proto", package="sumac.v1", message_type=own
            ),
        ]:
            added = descriptor_pool.Default().AddSerializedFile(other.SerializeToString())
            self.assertEqual(added.package, other.package)

    def test_the_first_releases_constructors_take_what_they_took(self) -> None:
        for made, names in [
            (Request, ["id", "method", "expiry", "message"]),
            (Reply, ["seq", "result", "rejected", "published", "receipt"]),
        ]:
            bound = inspect.signature(made).bind(*names)
            self.assertEqual(list(bound.arguments), names)

    def test_the_licences_are_the_repositorys(self) -> None:
        for name in ("LICENSE-APACHE", "LICENSE-MIT"):
            self.assertEqual((FOLDER / name).read_text(), (FOLDER.parents[1] / name).read_text())
