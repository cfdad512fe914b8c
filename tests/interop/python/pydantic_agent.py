"""A Pydantic AI agent with a scripted model, served by FastA2A with its defaults."""

import asyncio
from collections.abc import AsyncIterator

from fasta2a.pydantic_ai import agent_to_a2a
from peer import listen, serve
from pydantic_ai import Agent, ModelMessage, UserPromptPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from scenario import generate_chunks, restrict_to_loopback


async def stream_response(messages: list[ModelMessage], _info: AgentInfo) -> AsyncIterator[str]:
    parts = [part for message in messages for part in message.parts]
    prompts = [part.content for part in parts if isinstance(part, UserPromptPart)]
    for chunk in generate_chunks(prompts):
        yield chunk


restrict_to_loopback()
agent = Agent(FunctionModel(stream_function=stream_response), name="tides")
listener, url = listen()
asyncio.run(serve(agent_to_a2a(agent, url=url), listener, url))
