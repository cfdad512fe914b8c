"""An agent on the official Python SDK 0.3, on JSON-RPC."""

import asyncio
import sys
from pathlib import Path

import card_signing
import peer
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, TextPart
from a2a.utils import new_agent_text_message, new_task


def text(content: str) -> list[Part]:
    return [Part(TextPart(text=content))]


class Skills(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message
        skill = (message.metadata or {}).get("skillId")
        if skill == "reply":
            await event_queue.enqueue_event(new_agent_text_message(context.get_user_input()))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task(message))
        task = TaskUpdater(event_queue, str(context.task_id), str(context.context_id))
        await task.start_work()
        if skill == "interview":
            await task.requires_input(task.new_agent_message(text(peer.QUESTION)), final=True)
            return
        if skill == "countdown":
            start = int(context.get_user_input())
            for left in range(start, 0, -1):
                chunk = text(f"{left} ")
                await task.add_artifact(chunk, "count", append=left < start, last_chunk=left == 1)
                await asyncio.sleep(peer.PAUSE)
        else:
            await task.add_artifact(message.parts)
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, str(context.task_id), str(context.context_id)).cancel()


async def main(key: Path) -> None:
    listener, url = peer.listen()
    card = {
        "name": "Python 0.3 peer",
        "description": "Answers the checks.",
        "version": "1",
        "url": f"{url}/",
        "capabilities": {"streaming": True, "pushNotifications": True},
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [{"id": "echo", "name": "Echo", "description": "Echoes.", "tags": ["test"]}],
    }
    signed = card_signing.signer(key)(AgentCard.model_validate(card))
    configs = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(Skills(), InMemoryTaskStore(), push_config_store=configs)
    await peer.serve(A2AStarletteApplication(signed, handler).build(), listener, url)


asyncio.run(main(Path(sys.argv[1])))
