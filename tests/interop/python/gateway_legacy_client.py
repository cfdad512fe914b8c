"""Calls `gateway --legacy` through the official Python SDK's transport for A2A 0.3."""

import asyncio
import sys
from uuid import uuid4

import httpx
from a2a import types
from a2a.compat.v0_3.jsonrpc_transport import CompatJsonRpcTransport
from peer import report, same


async def echo() -> None:
    parts = [types.Part(text="hello")]
    message = types.Message(message_id=str(uuid4()), role=types.Role.ROLE_USER, parts=parts)
    request = types.SendMessageRequest(message=message, metadata={"skillId": "echo"})
    async with httpx.AsyncClient() as http:
        task = (await CompatJsonRpcTransport(http, None, sys.argv[1]).send_message(request)).task
    same(task.status.state, types.TaskState.TASK_STATE_COMPLETED)
    assert "hello" in str(task.artifacts), task


asyncio.run(report([echo]))
