"""What the official test kit requires of the conformance example's card, on one binding."""

import asyncio
import sys
from uuid import uuid4

import grpc
from a2a.client import ClientConfig, create_client
from a2a.types import Message, Part, Role, SendMessageRequest, Task
from a2a.utils.errors import ContentTypeNotSupportedError
from peer import raises, report, same

URL, BINDING = sys.argv[1:]


async def send_part(part: Part) -> Task:
    config = ClientConfig(
        streaming=False,
        supported_protocol_bindings=[BINDING],
        grpc_channel_factory=grpc.aio.insecure_channel,
    )
    client = await create_client(URL, config)
    message = Message(message_id=f"tck-artifact-text-{uuid4()}", role=Role.ROLE_USER, parts=[part])
    [event] = [event async for event in client.send_message(SendMessageRequest(message=message))]
    return event.task


async def input_modes() -> None:
    same((await send_part(Part(text="Hi"))).artifacts[0].parts[0].text, "Generated text content")
    with raises(ContentTypeNotSupportedError):
        await send_part(Part(raw=b"tck", media_type="application/x-unsupported-tck-type"))


asyncio.run(report([input_modes]))
