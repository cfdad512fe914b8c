"""An agent on the official Python SDK, for MCP hosts to call. It does not de-duplicate messages."""

import asyncio
import sys

import peer
from a2a import helpers
from a2a.server import agent_execution, events, request_handlers, routes, tasks
from a2a.types import AgentCard, Part
from google.protobuf.json_format import MessageToDict, ParseDict
from starlette.applications import Starlette

SKILLS = {
    "greet": "Replies with no task.",
    "work": "For the text `SECONDS NAME`, works that long.",
    "interview": "Asks one question.",
    "contract_review": "Reviews the contract at a URL.",
    "ledger": "Tells what has happened to the work of this name.",
    "double": "Doubles a number, after that many seconds.",
}
NUMBER = "application/vnd.number.v1+json"
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"n": {"type": "integer"}},
    "required": ["n"],
}
TYPED = {
    "uri": "https://a2a-protocol.org/extensions/media-type-schemas/v1",
    "params": {
        "schemas": [{"mediaType": NUMBER, "schema": SCHEMA}],
        "skills": [
            {"skillId": "double", "canonicalInputMode": NUMBER, "canonicalOutputMode": NUMBER}
        ],
    },
}
history: dict[str, list[str]] = {}


class Firm(agent_execution.AgentExecutor):
    async def execute(
        self, context: agent_execution.RequestContext, event_queue: events.EventQueue
    ) -> None:
        assert context.message
        earlier, text = context.current_task, context.get_user_input()
        opening = earlier.history[0] if earlier else context.message
        skill = MessageToDict(opening.metadata)["skillId"]
        if skill in ("greet", "ledger"):
            reply = f"Hello, {text}!" if skill == "greet" else " ".join(history.get(text, []))
            await event_queue.enqueue_event(helpers.new_text_message(reply))
            return
        if not earlier:
            await event_queue.enqueue_event(helpers.new_task_from_user_message(opening))
        task = tasks.TaskUpdater(event_queue, str(context.task_id), str(context.context_id))
        await task.start_work(task.new_agent_message([Part(text="Reading.")]))
        if skill == "work":
            seconds, name = text.split()
            history.setdefault(name, []).append("begun")
            await asyncio.sleep(float(seconds))
            await task.add_artifact([Part(text="Done ")], "report")
            await task.add_artifact([Part(text=f"with {name}.")], "report", append=True)
        elif skill == "double":
            number = MessageToDict(opening.parts[0])["data"]["n"]
            await asyncio.sleep(number)
            await task.add_artifact([ParseDict({"data": {"n": number * 2}}, Part())])
        elif not earlier:
            question = "Which jurisdiction applies?" if skill != "interview" else peer.QUESTION
            await task.requires_input(task.new_agent_message([Part(text=question)]))
            return
        elif skill == "interview":
            await task.add_artifact([Part(text=f"You are {text}.")])
        else:
            document = opening.parts[1]
            risks = {"clauses": [7, 12], "law": text, "of": [document.url, document.media_type]}
            await task.add_artifact([ParseDict({"data": risks}, Part())])
            await task.add_artifact([Part(text="Two clauses are risky.")])
        await task.complete()

    async def cancel(
        self, context: agent_execution.RequestContext, event_queue: events.EventQueue
    ) -> None:
        assert context.current_task
        name = helpers.get_message_text(context.current_task.history[0]).split()[-1]
        history.setdefault(name, []).append("canceled")
        ids = str(context.task_id), str(context.context_id)
        await tasks.TaskUpdater(event_queue, *ids).cancel()


async def main(streams: bool) -> None:
    listener, url = peer.listen()
    skills = [
        {"id": skill, "name": skill, "description": description, "tags": ["test"]}
        for skill, description in SKILLS.items()
    ]
    skills[-1] |= {"inputModes": [NUMBER], "outputModes": [NUMBER]}
    interface = {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    description = {
        "name": "Legal",
        "description": "A firm of another company.",
        "version": "1",
        "supportedInterfaces": [interface],
        "capabilities": {"streaming": streams, "extensions": [TYPED]},
        "defaultInputModes": ["text/plain", "application/pdf"],
        "defaultOutputModes": ["text/plain", "application/json"],
        "skills": skills,
    }
    card = ParseDict(description, AgentCard())
    handler = request_handlers.DefaultRequestHandler(Firm(), tasks.InMemoryTaskStore(), card)
    served = routes.create_agent_card_routes(card) + routes.create_jsonrpc_routes(handler, "/")
    await peer.serve(Starlette(routes=served), listener, url)


asyncio.run(main(sys.argv[1] == "streaming"))
