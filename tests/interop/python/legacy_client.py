"""The checks, through the client of the official Python SDK 0.3."""

import asyncio
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

from a2a.client import Client, ClientConfig, ClientFactory
from a2a.client.errors import A2AClientJSONRPCError
from a2a.types import Message, Task, TaskIdParams, TaskQueryParams, TaskState
from a2a.utils import get_artifact_text, get_message_text
from a2a.utils.signing import InvalidSignaturesError
from card_signing import verifier
from peer import QUESTION, raises, report, same

KEY, URL = Path(sys.argv[1]), sys.argv[2]


async def connect(*, trust: str | None = None, **config: Any) -> Client:
    check = verifier(KEY, trust) if trust else None
    return await ClientFactory.connect(URL, ClientConfig(**config), signature_verifier=check)


def message(text: str, skill: str = "", **more: object) -> Message:
    fields = {"messageId": str(uuid4()), "role": "user", "parts": [{"text": text}], **more}
    return Message.model_validate(fields | ({"metadata": {"skillId": skill}} if skill else {}))


async def events(request: Message, **config: Any) -> list[Any]:
    client = await connect(**config)
    return [event async for event in client.send_message(request)]


async def send(request: Message, **config: Any) -> Task:
    [(task, _)] = await events(request, streaming=False, **config)
    return task


async def every_kind_of_part() -> None:
    parts = [
        {"kind": "text", "text": "Grüße\n\u2028😀"},
        {"kind": "data", "data": {"n": 42, "list": [None, True]}},
        {"kind": "file", "file": {"bytes": "AP/+", "name": "a.bin", "mimeType": "font/ttf"}},
        {"kind": "file", "file": {"uri": "https://example.com/a.png", "mimeType": "image/png"}},
    ]
    request = message("", "echo", parts=parts)
    task = await send(request)
    same(task.status.state, TaskState.completed)
    same([artifact.parts for artifact in task.artifacts or []], [request.parts])


async def direct_reply() -> None:
    for streaming in (False, True):
        [answer] = await events(message("hello", "reply"), streaming=streaming)
        same(get_message_text(answer), "hello")


async def streaming() -> None:
    *earlier, (task, last) = await events(message("3", "countdown"))
    chunks = [update for _, update in earlier if update and update.kind == "artifact-update"]
    same([bool(chunk.append) for chunk in chunks], [False, True, True])
    same(get_artifact_text(task.artifacts[0], ""), "3 2 1 ")
    same((last.status.state, last.final), (TaskState.completed, True))


async def question_and_answer() -> None:
    *_, (asked, last) = await events(message("hello", "interview"))
    same((last.status.state, last.final), (TaskState.input_required, True))
    same(get_message_text(last.status.message), QUESTION)
    task = await send(message("Ada", taskId=asked.id, contextId=asked.context_id))
    same((task.id, task.status.state), (asked.id, TaskState.completed))
    same([get_artifact_text(artifact) for artifact in task.artifacts or []], ["Ada"])


async def subscribe_and_cancel() -> None:
    task = await send(message("400", "countdown"), polling=True)
    client = await connect()
    stream = client.resubscribe(TaskIdParams(id=task.id))
    same((await anext(stream))[0].id, task.id)
    same((await client.cancel_task(TaskIdParams(id=task.id))).status.state, TaskState.canceled)
    *_, (task, _) = [event async for event in stream]
    same(task.status.state, TaskState.canceled)


async def get() -> None:
    task = await send(message("hello", "echo"))
    same(await (await connect()).get_task(TaskQueryParams(id=task.id)), task)


async def protocol_errors() -> None:
    done = await send(message("hello", "echo"))
    client = await connect()
    with raises(A2AClientJSONRPCError, "-32001"):
        await client.get_task(TaskQueryParams(id="missing"))
    with raises(A2AClientJSONRPCError, "-32001"):
        await anext(client.resubscribe(TaskIdParams(id="missing")))
    with raises(A2AClientJSONRPCError, "-32002"):
        await client.cancel_task(TaskIdParams(id=done.id))
    with raises(A2AClientJSONRPCError, "-32602"):
        await send(message("hello", "no-such-skill"))


async def signed_card() -> None:
    await connect(trust="public.pem")
    with raises(InvalidSignaturesError):
        await connect(trust="stranger.pem")


CHECKS = [
    every_kind_of_part,
    direct_reply,
    streaming,
    question_and_answer,
    subscribe_and_cancel,
    get,
    protocol_errors,
    signed_card,
]
asyncio.run(report(CHECKS))
