"""Calls the tools of `mcp_server.py` as skills, through the official Python A2A client."""

import asyncio
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from uuid import uuid4

from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_message_text
from a2a.utils.errors import InvalidParamsError
from google.protobuf.json_format import MessageToDict, ParseDict
from peer import raises, report, same

URL, MARKS = sys.argv[1], Path(sys.argv[2])


async def stream(
    skill: str, part: dict, task: str = "", *, streaming: bool = True
) -> AsyncIterator[types.StreamResponse]:
    message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [part], "taskId": task}
    request = {"message": message, "metadata": {"skillId": skill}}
    client = await create_client(URL, ClientConfig(streaming=streaming))
    async for event in client.send_message(ParseDict(request, types.SendMessageRequest())):
        yield event


async def send(skill: str, part: dict, task: str = "") -> dict:
    [event] = [event async for event in stream(skill, part, task, streaming=False)]
    return MessageToDict(event.task)


def output(task: dict) -> object:
    same(task["status"]["state"], "TASK_STATE_COMPLETED")
    return task["artifacts"][0]["parts"][0]["data"]["result"]


async def a_tool_of_a_group() -> None:
    same(output(await send("sums", {"data": {"tool": "add", "arguments": {"a": 2, "b": 3}}})), 5)
    with raises(InvalidParamsError, "divide"):
        await send("sums", {"data": {"tool": "secret", "arguments": {}}})


async def a_tool_that_fails() -> None:
    task = await send("sums", {"data": {"tool": "divide", "arguments": {"a": 1, "b": 0}}})
    same(task["status"]["state"], "TASK_STATE_FAILED")
    assert "divide" in task["status"]["message"]["parts"][0]["text"], task


async def elicitations_become_questions() -> None:
    first, second = [await send("booking", {"text": place}) for place in ("Luigi", "Chez Zoë")]
    same(first["status"]["state"], "TASK_STATE_INPUT_REQUIRED")
    same(second["status"]["message"]["parts"][0]["text"], "How many at Chez Zoë?")
    with raises(InvalidParamsError, "integer"):
        await send("booking", {"text": "a few"}, first["id"])
    same(output(await send("booking", {"data": {"guests": 2}}, second["id"])), "Chez Zoë for 2")
    same(output(await send("booking", {"text": "4"}, first["id"])), "Luigi for 4")


async def progress_and_cancel() -> None:
    events = stream("waiting", {"text": "slow"})
    task = (await anext(events)).task
    same(get_message_text((await anext(events)).status_update.status.message), "Lingering.")
    await (await create_client(URL)).cancel_task(types.CancelTaskRequest(id=task.id))
    [last] = [event async for event in events]
    same(last.status_update.status.state, types.TaskState.TASK_STATE_CANCELED)
    while MARKS.read_text() != "slow":
        await asyncio.sleep(0.05)


CHECKS = [a_tool_of_a_group, a_tool_that_fails, elicitations_become_questions, progress_and_cancel]
asyncio.run(report(CHECKS))
