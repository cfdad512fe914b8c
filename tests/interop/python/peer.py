"""Helpers that the Python peers share. `../suites` describes their contracts."""

import socket
import sys
import traceback
from asyncio import wait_for
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

QUESTION = "What is your name?"
PAUSE = 0.05


def listen() -> tuple[socket.socket, str]:
    listener = socket.create_server(("127.0.0.1", 0))
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


async def serve(app: Starlette, listener: socket.socket, url: str) -> None:
    print(url, flush=True)
    await uvicorn.Server(uvicorn.Config(app, log_level="warning")).serve([listener])


def same(found: object, expected: object) -> None:
    if found != expected:
        raise AssertionError(f"expected {expected!r}, found {found!r}")


@contextmanager
def raises(kind: type[Exception], text: str = "") -> Iterator[None]:
    try:
        yield
    except kind as error:
        if text not in str(error):
            raise
    else:
        raise AssertionError(f"expected {kind.__name__}")


async def report(checks: Iterable[Callable[[], Awaitable[None]]]) -> None:
    failed = False
    for check in checks:
        try:
            await wait_for(check(), 20)
            print("ok", check.__name__)
        except Exception:  # noqa: BLE001 - one failed check must not hide the others
            failed = True
            print("FAILED", check.__name__)
            traceback.print_exc()
    sys.exit(failed)
