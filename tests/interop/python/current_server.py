"""An agent on the official Python SDK 1.x, on all three bindings."""

import asyncio
import sys
from pathlib import Path

import card_signing
import grpc
import peer
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server import routes
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.tasks import InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCard, Part, a2a_pb2_grpc
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette


class Skills(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message = context.message
        assert message
        skill = MessageToDict(message.metadata).get("skillId")
        if skill == "reply":
            await event_queue.enqueue_event(new_text_message(context.get_user_input()))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(message))
        task = TaskUpdater(event_queue, str(context.task_id), str(context.context_id))
        await task.start_work()
        if skill == "interview":
            await task.requires_input(task.new_agent_message([Part(text=peer.QUESTION)]))
            return
        if skill == "countdown":
            start = int(context.get_user_input())
            for left in range(start, 0, -1):
                chunk = [Part(text=f"{left} ")]
                await task.add_artifact(chunk, "count", append=left < start, last_chunk=left == 1)
                await asyncio.sleep(peer.PAUSE)
        else:
            await task.add_artifact(list(message.parts))
        await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, str(context.task_id), str(context.context_id)).cancel()


async def main(key: Path) -> None:
    listener, url = peer.listen()
    grpc_server = grpc.aio.server()
    grpc_port = grpc_server.add_insecure_port("127.0.0.1:0")
    urls = {"JSONRPC": f"{url}/rpc", "HTTP+JSON": f"{url}/rest", "GRPC": f"127.0.0.1:{grpc_port}"}
    card = {
        "name": "Python peer",
        "description": "Answers the checks, größtenteils.",
        "version": "1",
        "supportedInterfaces": [
            {"url": url, "protocolBinding": binding, "protocolVersion": "1.0"}
            for binding, url in urls.items()
        ],
        "capabilities": {"streaming": True, "pushNotifications": True},
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [{"id": "echo", "name": "Echo", "description": "Echoes.", "tags": ["test"]}],
    }
    signed = card_signing.signer(key)(ParseDict(card, AgentCard()))
    configs = InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Skills(), InMemoryTaskStore(), signed, push_config_store=configs
    )
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
    await grpc_server.start()
    app = Starlette(
        routes=routes.create_agent_card_routes(signed)
        + routes.create_jsonrpc_routes(handler, "/rpc")
        + routes.create_rest_routes(handler, path_prefix="/rest")
    )
    await peer.serve(app, listener, url)


asyncio.run(main(Path(sys.argv[1])))
