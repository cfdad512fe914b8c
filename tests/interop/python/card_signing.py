"""Card signatures on both generations of the Python SDK."""

from collections.abc import Callable
from pathlib import Path

from a2a.utils import signing


def signer(key: Path) -> Callable:
    header = signing.ProtectedHeader(kid="interop", alg=key.name, jku=None, typ="JOSE")
    return signing.create_agent_card_signer((key / "private.pem").read_bytes(), header)


def verifier(key: Path, name: str) -> Callable:
    pem = (key / name).read_bytes()
    return signing.create_signature_verifier(lambda _kid, _jku: pem, [key.name])
