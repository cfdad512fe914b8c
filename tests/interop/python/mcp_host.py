"""An MCP host without tasks, on the official Python SDK: 1.x speaks 2025-11-25, 2.x 2026-07-28."""

import asyncio
import sys
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import mcp
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult

BRIDGE, *ARGUMENTS = sys.argv[1:]
ANSWERS = {"What is your name?": "Ada", "Which jurisdiction applies?": "Delaware"}


async def elicit(_context: object, params: Any) -> ElicitResult:
    [answer] = [answer for question, answer in ANSWERS.items() if question in params.message]
    return ElicitResult(action="accept", content={"answer": answer})


@asynccontextmanager
async def connect() -> AsyncIterator[Any]:
    process = mcp.StdioServerParameters(command=BRIDGE, args=ARGUMENTS)
    transport = mcp.stdio_client(process) if ARGUMENTS else streamable_http_client(BRIDGE)
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport, elicitation_callback=elicit) as client:
            assert client.protocol_version == "2026-07-28"
            yield client
        return
    async with (
        transport as (reader, writer, *_),
        mcp.ClientSession(reader, writer, elicitation_callback=elicit) as session,
    ):
        assert (await session.initialize()).protocolVersion == "2025-11-25"
        yield session


async def call(host: Any, tool: str, arguments: dict, **options: object) -> dict:
    """The last result as it is on the wire, with `said` for the text that follows its label."""
    result = (await host.call_tool(tool, arguments, **options)).model_dump(by_alias=True)
    handles = 0
    while result["_meta"].get("a2a-forge/pending") == "working":
        handle = {"handle": result["_meta"]["a2a-forge/handle"]}
        result = (await host.call_tool("continue_task", handle)).model_dump(by_alias=True)
        handles += 1
    label, *said = [block["text"] for block in result["content"]]
    assert "untrusted" in label and not result["isError"], result
    return {**result, "said": said, "handles": handles}


async def each_skill_is_a_tool(host: Any) -> None:
    names = [tool.name for tool in (await host.list_tools()).tools]
    assert " ".join(names) == "greet work interview contract_review ledger double continue_task"


async def direct_reply(host: Any) -> None:
    assert (await call(host, "greet", {"text": "Zoë"}))["said"] == ["Hello, Zoë!"]


async def task_with_progress_and_a_handle(host: Any) -> None:
    notes: list[str] = []

    async def note(_progress: float, _total: float | None, message: str | None) -> None:
        notes.append(message or "")

    name = str(uuid4())
    request = {"text": f"1.5 {name}", "request_key": name}
    result = await call(host, "work", request, progress_callback=note)
    assert result["handles"] and any("Reading." in note for note in notes), notes
    assert result["said"] == [f"Done with {name}."], result
    assert (await call(host, "work", request))["said"] == result["said"]
    assert (await call(host, "ledger", {"text": name}))["said"] == ["begun"]


async def typed_skill(host: Any) -> None:
    assert (await call(host, "double", {"n": 0}))["structuredContent"] == {"n": 0}
    # The SDK checks a result against the output schema, and must let a handle through.
    result = await call(host, "double", {"n": 2})
    assert result["handles"] and result["structuredContent"] == {"n": 4}, result


async def question(host: Any) -> None:
    assert (await call(host, "interview", {"text": "Hello"}))["said"] == ["You are Ada."]


async def contract_review(host: Any) -> None:
    url = "https://files.example/vendor.pdf"
    request = {"text": "Check this.", "files": [{"url": url}], "request_key": str(uuid4())}
    result = await call(host, "contract_review", request)
    risks = {"clauses": [7, 12], "law": "Delaware", "of": [url, "application/pdf"]}
    assert result["structuredContent"] == risks, result
    assert result["said"][-1] == "Two clauses are risky.", result


async def main() -> None:
    checks = [each_skill_is_a_tool, direct_reply, task_with_progress_and_a_handle]
    async with connect() as host:
        for check in [*checks, typed_skill, question, contract_review]:
            [error] = await asyncio.gather(check(host), return_exceptions=True)
            print("FAILED" if error else "ok", check.__name__)
            if error:
                traceback.print_exception(error)


asyncio.run(main())
