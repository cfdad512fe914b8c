"""The checks, through the client of the official Python SDK 1.x."""

import asyncio
import sys
from pathlib import Path
from uuid import uuid4

import grpc
from a2a import types
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text
from a2a.types import SendMessageRequest, StreamResponse, Task, TaskState
from a2a.utils import errors
from a2a.utils.signing import InvalidSignaturesError
from card_signing import verifier
from google.protobuf.json_format import MessageToDict, ParseDict
from peer import QUESTION, raises, report, same

KEY, URL, BINDING = Path(sys.argv[1]), sys.argv[2], sys.argv[3]


async def connect(*, streaming: bool = False, trust: str | None = None) -> Client:
    config = ClientConfig(
        streaming=streaming,
        supported_protocol_bindings=[BINDING],
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    check = verifier(KEY, trust) if trust else None
    return await create_client(URL, config, signature_verifier=check)


def request(text: str, skill: str = "", *, now: bool = False, **more: object) -> SendMessageRequest:
    message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"text": text}], **more}
    if skill:
        message["metadata"] = {"skillId": skill}
    body = {"message": message, "configuration": {"returnImmediately": now}}
    return ParseDict(body, SendMessageRequest())


async def events(message: SendMessageRequest, *, streaming: bool = True) -> list[StreamResponse]:
    client = await connect(streaming=streaming)
    return [event async for event in client.send_message(message)]


async def send(message: SendMessageRequest) -> Task:
    [answer] = await events(message, streaming=False)
    return answer.task


async def every_kind_of_part() -> None:
    parts = [
        {"text": "Grüße\n\u2028😀"},
        {"data": {"n": 42, "list": [None, True]}},
        {"raw": "AP/+", "filename": "a.bin", "mediaType": "application/octet-stream"},
        {"url": "https://example.com/a.png", "mediaType": "image/png"},
    ]
    task = await send(request("", "echo", parts=parts))
    same(task.status.state, TaskState.TASK_STATE_COMPLETED)
    same(MessageToDict(task.artifacts[0])["parts"], parts)


async def direct_reply() -> None:
    for streaming in (False, True):
        [answer] = await events(request("hello", "reply"), streaming=streaming)
        same(get_message_text(answer.message), "hello")


async def streaming() -> None:
    first, *rest, last = await events(request("3", "countdown"))
    same(first.WhichOneof("payload"), "task")
    chunks = [event.artifact_update for event in rest if event.HasField("artifact_update")]
    found = [(get_artifact_text(chunk.artifact), chunk.append) for chunk in chunks]
    same(found, [("3 ", False), ("2 ", True), ("1 ", True)])
    same(last.status_update.status.state, TaskState.TASK_STATE_COMPLETED)


async def question_and_answer() -> None:
    *_, last = await events(request("hello", "interview"))
    asked = last.status_update
    same(asked.status.state, TaskState.TASK_STATE_INPUT_REQUIRED)
    same(get_message_text(asked.status.message), QUESTION)
    task = await send(request("Ada", taskId=asked.task_id, contextId=asked.context_id))
    same((task.id, task.status.state), (asked.task_id, TaskState.TASK_STATE_COMPLETED))
    same(get_artifact_text(task.artifacts[0]), "Ada")


async def subscribe_and_cancel() -> None:
    task = await send(request("400", "countdown", now=True))
    client = await connect(streaming=True)
    stream = client.subscribe(types.SubscribeToTaskRequest(id=task.id))
    same((await anext(stream)).task.id, task.id)
    canceled = await client.cancel_task(types.CancelTaskRequest(id=task.id))
    same(canceled.status.state, TaskState.TASK_STATE_CANCELED)
    *_, last = [event async for event in stream]
    same(last.status_update.status.state, TaskState.TASK_STATE_CANCELED)


async def get_and_list() -> None:
    task = await send(request("hello", "echo"))
    client = await connect()
    same(await client.get_task(types.GetTaskRequest(id=task.id)), task)
    short = await client.get_task(types.GetTaskRequest(id=task.id, history_length=0))
    same(len(short.history), 0)
    page = await client.list_tasks(types.ListTasksRequest(context_id=task.context_id))
    same([listed.id for listed in page.tasks], [task.id])


async def protocol_errors() -> None:
    done = await send(request("hello", "echo"))
    client = await connect(streaming=True)
    with raises(errors.TaskNotFoundError):
        await client.get_task(types.GetTaskRequest(id="missing"))
    with raises(errors.TaskNotFoundError):
        await anext(client.subscribe(types.SubscribeToTaskRequest(id="missing")))
    with raises(errors.TaskNotCancelableError):
        await client.cancel_task(types.CancelTaskRequest(id=done.id))
    with raises(errors.UnsupportedOperationError):
        await send(request("more", taskId=done.id))
    with raises(errors.InvalidParamsError):
        await send(request("hello", "no-such-skill"))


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
    get_and_list,
    protocol_errors,
    signed_card,
]
asyncio.run(report(CHECKS))
