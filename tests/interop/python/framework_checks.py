"""Calls a framework's agent, which follows `scenario.py`, with `send` and `mcp tools`."""

import asyncio
import json
import re
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import mcp
from peer import QUESTION, report, same
from scenario import CHUNKS

BINARY, FRAMEWORK, URL = sys.argv[1:]
ANSWER = "".join(CHUNKS)


def run_send(text: str, *options: str, expected_status: int = 0) -> subprocess.CompletedProcess:
    command = [BINARY, "send", *options, URL, text]
    result = subprocess.run(command, capture_output=True, text=True, timeout=20, check=False)
    assert result.returncode == expected_status, result
    return result


def build_interrupt_response(question: str) -> dict:
    """Strands rejects a follow-up unless it is data with the id that its question had."""
    [interrupt_id] = set(re.findall(r'"interruptId": ?"([^"]+)"', question))
    return {"interruptResponse": {"interruptId": interrupt_id, "response": "Ada"}}


async def send_text() -> None:
    result = run_send("When?")
    same(result.stdout, f"{ANSWER}\n")
    same("0.3" in result.stderr, FRAMEWORK == "strands")


async def send_streams_events() -> None:
    events = [json.loads(line) for line in run_send("When?", "--json").stdout.splitlines()]
    assert "task" in events[0] and any("artifactUpdate" in event for event in events), events
    same(events[-1]["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED")


async def send_failure() -> None:
    assert "failed" in run_send("fail", expected_status=1).stderr.lower()


async def send_in_context() -> None:
    context = ["--context", str(uuid4())]
    run_send("When?", *context)
    same(run_send("recall", *context).stdout, "You said: When?\n")


async def send_question() -> None:
    result = run_send("ask")
    assert QUESTION in result.stdout, result
    task = ["--task", re.findall(r"--task (\S+)", result.stderr)[0]]
    if FRAMEWORK == "strands":
        result = run_send(json.dumps(build_interrupt_response(result.stdout)), "--data", *task)
    else:
        result = run_send("Ada", *task)
    same(result.stdout, "Hello, Ada.\n")


@asynccontextmanager
async def connect_host() -> AsyncIterator[mcp.Client]:
    arguments = ["mcp", "tools", "--store", "memory", URL]
    process = mcp.StdioServerParameters(command=BINARY, args=arguments)
    async with mcp.Client(mcp.stdio_client(process)) as host:
        yield host


async def call_first_tool(host: mcp.Client, text: str) -> Any:
    return await host.call_tool((await host.list_tools()).tools[0].name, {"text": text})


def get_text(result: Any) -> str:
    """The first block is the bridge's label."""
    return "".join(block.text for block in result.content[1:]).strip()


async def tool_text() -> None:
    async with connect_host() as host:
        result = await call_first_tool(host, "When?")
    same((result.is_error, get_text(result)), (False, ANSWER))


async def tool_failure() -> None:
    async with connect_host() as host:
        result = await call_first_tool(host, "fail")
    assert result.is_error, result
    # FastA2A sends no message with a failure.
    assert FRAMEWORK == "pydantic" or "Agent execution failed" in get_text(result), result


async def tool_question() -> None:
    async with connect_host() as host:
        result = await call_first_tool(host, "ask")
        assert QUESTION in get_text(result), result
        follow_up: dict[str, Any] = {"handle": result.meta["a2a-forge/handle"]}
        if FRAMEWORK == "strands":
            follow_up["data"] = build_interrupt_response(get_text(result))
        else:
            follow_up["answer"] = "Ada"
        result = await host.call_tool("continue_task", follow_up)
    same((result.is_error, get_text(result)), (False, "Hello, Ada."))


checks = [send_text, send_streams_events, send_failure, send_in_context, tool_text, tool_failure]
# FastA2A has no state that waits for input.
asyncio.run(report(checks if FRAMEWORK == "pydantic" else [*checks, send_question, tool_question]))
