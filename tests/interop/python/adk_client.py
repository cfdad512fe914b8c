"""Calls `demo` through Google ADK's client. The arguments are its URL without and with --legacy."""

import asyncio
import sys
from collections.abc import AsyncGenerator
from typing import Any

from a2a.client import ClientConfig, ClientFactory
from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.remote_a2a_agent import AGENT_CARD_WELL_KNOWN_PATH, RemoteA2aAgent
from google.adk.events import Event
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, FunctionResponse, Part
from peer import QUESTION, report, same
from scenario import restrict_to_loopback

URL, LEGACY_URL = sys.argv[1:]


class DelegatingModel(BaseLlm):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse]:
        call = Part.from_function_call(name="transfer_to_agent", args={"agent_name": "demo"})
        yield LlmResponse(content=Content(role="model", parts=[call]))


def create_remote(url: str = URL, **options: Any) -> RemoteA2aAgent:
    return RemoteA2aAgent("demo", url + AGENT_CARD_WELL_KNOWN_PATH, **options)


def create_runner(agent: BaseAgent) -> InMemoryRunner:
    runner = InMemoryRunner(agent)
    runner.auto_create_session = True
    return runner


async def send_part(runner: InMemoryRunner, part: Part) -> list[Event]:
    message = Content(role="user", parts=[part])
    events = runner.run_async(user_id="ada", session_id="session", new_message=message)
    return [event async for event in events]


def get_text(events: list[Event]) -> str:
    same([event.error_message for event in events if event.error_message], [])
    parts = [part for event in events if event.content for part in event.content.parts]
    return "".join(part.text for part in parts if part.text and not part.thought)


async def send_text(agent: BaseAgent, prompt: str) -> str:
    return get_text(await send_part(create_runner(agent), Part(text=prompt)))


async def text() -> None:
    same(await send_text(create_remote(), "Grüße"), "Grüße")


async def localhost_origin() -> None:
    same(await send_text(create_remote(URL.replace("127.0.0.1", "localhost")), "hello"), "hello")


async def card_with_legacy_fields() -> None:
    same(await send_text(create_remote(LEGACY_URL), "hello"), "hello")


async def streaming() -> None:
    factory = ClientFactory(ClientConfig(streaming=True))
    remote = create_remote(a2a_client_factory=factory, use_legacy=False)
    same(await send_text(remote, "countdown 2"), "2\n1\n")


async def delegation() -> None:
    model = DelegatingModel(model="scripted")
    root = LlmAgent(name="root", model=model, sub_agents=[create_remote()])
    same(await send_text(root, "countdown 1"), "1\n")


async def rejection() -> None:
    events = await send_part(create_runner(create_remote()), Part(text="countdown 0"))
    same(get_text(events), "Send a whole number from 1 to 3600.")


async def question() -> None:
    runner = create_runner(create_remote())
    [call] = (await send_part(runner, Part(text="interview")))[-1].get_function_calls()
    same(list(call.args.values()), [QUESTION])
    response = FunctionResponse(id=call.id, name=call.name, response={"result": "Ada"})
    same(get_text(await send_part(runner, Part(function_response=response))), "Ada")


restrict_to_loopback()
checks = [text, localhost_origin, card_with_legacy_fields, streaming, delegation, rejection]
asyncio.run(report([*checks, question]))
