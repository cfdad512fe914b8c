"""The gateway's test host, through the client of the official Python SDK 1.x."""

import asyncio
import sys
from uuid import uuid4

import grpc
from a2a.client import Client, ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text
from a2a.types import (
    CancelTaskRequest,
    GetTaskRequest,
    SendMessageRequest,
    StreamResponse,
    Task,
    TaskState,
)
from a2a.utils import errors
from google.protobuf.json_format import MessageToDict, ParseDict
from peer import raises, report, same

URL, BINDING = sys.argv[1], sys.argv[2]


async def connect(*, streaming: bool = False) -> Client:
    config = ClientConfig(
        streaming=streaming,
        supported_protocol_bindings=[BINDING],
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    return await create_client(URL, config)


async def events(to: str | Task, said: object, **how: bool) -> list[StreamResponse]:
    """Starts the workflow `to`, or answers that task."""
    part = {"text" if isinstance(said, str) else "data": said}
    where = {"metadata": {"skillId": to}} if isinstance(to, str) else {"taskId": to.id}
    message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [part], **where}
    body = {"message": message, "configuration": {"returnImmediately": how.get("now", False)}}
    client = await connect(streaming=how.get("streaming", False))
    return [event async for event in client.send_message(ParseDict(body, SendMessageRequest()))]


async def send(to: str | Task, said: object, state: str, **how: bool) -> Task:
    [answer] = await events(to, said, **how)
    same(TaskState.Name(answer.task.status.state), f"TASK_STATE_{state}")
    return answer.task


async def complete() -> None:
    task = await send("echo", "Hello.", "COMPLETED")
    same(get_artifact_text(task.artifacts[0]), "Hello.")
    same(await (await connect()).get_task(GetTaskRequest(id=task.id)), task)


async def fail() -> None:
    task = await send("fail", "Go.", "FAILED")
    same(get_message_text(task.status.message), "The ledger is closed.")


async def cancel() -> None:
    task = await send("idle", "Go.", "WORKING", now=True)
    task = await (await connect()).cancel_task(CancelTaskRequest(id=task.id))
    same(task.status.state, TaskState.TASK_STATE_CANCELED)


async def approve() -> None:
    task = await send("approval", "Pay.", "INPUT_REQUIRED")
    same(MessageToDict(task.metadata), {"openwop": {"interrupt": {"kind": "approval"}}})
    with raises(errors.InvalidParamsError, "action"):
        await events(task, "Yes.")
    task = await send(task, {"action": "accept"}, "COMPLETED")
    same(get_artifact_text(task.artifacts[0]), "Paid.")


async def reject() -> None:
    await send(await send("approval", "Pay.", "INPUT_REQUIRED"), {"action": "reject"}, "FAILED")


async def clarify() -> None:
    task = await send("clarify", "Paint it.", "INPUT_REQUIRED")
    same(get_message_text(task.status.message), "Which colour?")
    same(get_artifact_text((await send(task, "Blue", "COMPLETED")).artifacts[0]), "Blue")


async def external_event() -> None:
    await send(await send("event", "Go.", "INPUT_REQUIRED"), {"order": 7}, "COMPLETED")


async def credential() -> None:
    task = await send("credential", "Go.", "AUTH_REQUIRED")
    await send(task, {"outcome": "authorized"}, "COMPLETED")


async def chunks() -> None:
    _, *middle, last = await events("count", "3", streaming=True)
    same([get_artifact_text(it.artifact_update.artifact) for it in middle], ["0 ", "1 ", "2 "])
    same(last.status_update.status.state, TaskState.TASK_STATE_COMPLETED)


async def artifacts() -> None:
    task = await send("report", "Go.", "COMPLETED")
    parts = {it.artifact_id: MessageToDict(it.parts[0]) for it in task.artifacts}
    same(parts["table"]["data"], {"rows": 3})
    same(parts["output:summary"], {"text": "Done."})


CHECKS = [complete, fail, cancel, approve, reject, clarify]
asyncio.run(report([*CHECKS, external_event, credential, chunks, artifacts]))
