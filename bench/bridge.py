"""Measures the time that the MCP bridge adds to a call, on Linux.

Usage: python3 bench/bridge.py target/release/a2a-forge

Calls go one at a time to the `echo` skill of `demo`. Each is made with and without the bridge, in
turn, and the difference of the medians is printed beside the processor time of the bridge.
"""

import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

FORGE = sys.argv[1]
SIZES = {100: 2000, 100_000: 200, 1_000_000: 20}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "A2A-Version": "1.0",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": "tools/call",
    "Mcp-Name": "echo",
}
Send = Callable[[bytes], bytes]
Route = tuple[Send, Callable[[str], bytes]]


def request(method: str, params: dict) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def message(text: str) -> bytes:
    body = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"text": text}]}
    return request("SendMessage", {"message": body, "configuration": {"historyLength": 0}})


def tool_call(text: str) -> bytes:
    return request("tools/call", {"name": "echo", "arguments": {"text": text}, "_meta": META})


class Process:
    def __init__(self, stack: ExitStack, *arguments: str) -> None:
        pipe, none = subprocess.PIPE, subprocess.DEVNULL
        child = subprocess.Popen([FORGE, *arguments], stdin=pipe, stdout=pipe, stderr=none)
        stack.enter_context(child)
        stack.callback(child.terminate)
        assert child.stdin and child.stdout
        self.id, self.input, self.output = child.pid, child.stdin, child.stdout
        self.url = self.output.readline().decode().strip() if "--listen" in arguments else ""

    def pipe(self, body: bytes) -> bytes:
        self.input.write(body + b"\n")
        self.input.flush()
        return self.output.readline()

    def socket(self) -> Send:
        host, _, path = self.url.removeprefix("http://").partition("/")
        connection = http.client.HTTPConnection(host)

        def post(body: bytes) -> bytes:
            connection.request("POST", f"/{path}", body, HEADERS)
            return connection.getresponse().read()

        return post

    def processor_time(self) -> float:
        fields = Path(f"/proc/{self.id}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def timed(route: Route, text: str) -> float:
    send, write = route
    body = write(text)
    start = time.perf_counter()
    reply = send(body)
    elapsed = time.perf_counter() - start
    assert text.encode() in reply, reply[:300]
    return elapsed


def compare(title: str, bridge: Process, direct: Route, bridged: Route) -> None:
    cells = []
    for size, calls in SIZES.items():
        text, before = "x" * size, bridge.processor_time()
        times = [(timed(direct, text), timed(bridged, text)) for _ in range(calls)]
        used = (bridge.processor_time() - before) / calls * 1000
        without, through = (statistics.median(column) * 1000 for column in zip(*times))
        cells.append(f"{through - without:.2f} ({used:.2f})")
    print(f"| {title} | {' | '.join(cells)} |")


print("| Bridge | " + " | ".join(f"{size:,} bytes" for size in SIZES) + " |")
print("| --- |" + " --: |" * len(SIZES))
for store in ("memory", "SQLite"):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        one, two, three = ("memory" if store == "memory" else f"sqlite:{folder}/{n}" for n in "123")
        listen = ("--listen", "127.0.0.1:0")
        demo = Process(stack, "demo", "--store", "memory", *listen)
        tools = ("mcp", "tools", demo.url, "--store")
        bridge = Process(stack, *tools, one)
        compare(f"tools, stdio, {store}", bridge, (demo.socket(), message), (bridge.pipe, tool_call))
        bridge = Process(stack, *tools, two, *listen)
        routes = (demo.socket(), message), (bridge.socket(), tool_call)
        compare(f"tools, HTTP, {store}", bridge, *routes)

        # The MCP server is `mcp tools` itself.
        config = folder / "bridge.toml"
        command = json.dumps([FORGE, *tools, "memory"])
        config.write_text(f"server.command = {command}\nskill = [{{id = 'e', tools = ['echo']}}]")
        server = Process(stack, *tools, "memory")
        bridge = Process(stack, "mcp", "agent", "--config", str(config), "--store", three, *listen)
        routes = (server.pipe, tool_call), (bridge.socket(), message)
        compare(f"agent, stdio, {store}", bridge, *routes)
