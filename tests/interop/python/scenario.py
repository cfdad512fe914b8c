"""The script that each framework's model follows, and the isolation that the frameworks run in."""

import ipaddress
import sys
from collections.abc import Iterator

CHUNKS = ["High tide ", "is at ", "noon."]


def generate_chunks(prompts: list[str]) -> Iterator[str]:
    """Yields the response to the last of `prompts`, the user's messages in this context."""
    if prompts[-1] == "recall":
        yield f"You said: {prompts[0]}"
        return
    for chunk in CHUNKS:
        yield chunk
        if prompts[-1] == "fail":
            raise RuntimeError("scripted model failure")


def restrict_to_loopback() -> None:
    """Makes any name look-up or connection to a host other than loopback raise an error."""

    def check_event(event: str, arguments: tuple) -> None:
        if event in ("socket.getaddrinfo", "socket.gethostbyname"):
            host = arguments[0]
        elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
            host = arguments[1][0]
        else:
            return
        host = host.decode() if isinstance(host, bytes) else host
        # ip_address raises ValueError for any other name.
        if host != "localhost" and not ipaddress.ip_address(host).is_loopback:
            raise PermissionError(f"{host} is not a loopback address")

    sys.addaudithook(check_event)
