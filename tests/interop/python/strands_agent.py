"""A Strands agent with a scripted model.

By default Strands streams text in status messages. The argument `artifacts` selects its other mode.
"""

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import Any

from peer import QUESTION, listen, serve
from scenario import generate_chunks, restrict_to_loopback
from strands import Agent, ToolContext, tool
from strands.models import Model
from strands.multiagent.a2a import A2AServer


class ScriptedModel(Model):
    def update_config(self, **_config: Any) -> None:
        raise NotImplementedError

    def get_config(self) -> dict:
        return {}

    def structured_output(self, *_arguments: Any, **_options: Any) -> Any:
        raise NotImplementedError

    async def stream(self, messages: list, *_arguments: Any, **_options: Any) -> AsyncIterator:
        blocks = [message["content"][0] for message in messages if message["role"] == "user"]
        calls_tool = blocks[-1].get("text") == "ask"
        yield {"messageStart": {"role": "assistant"}}
        if calls_tool:
            tool_use = {"toolUseId": "call-1", "name": "ask_name"}
            yield {"contentBlockStart": {"start": {"toolUse": tool_use}}}
        elif result := blocks[-1].get("toolResult"):
            greeting = f"Hello, {result['content'][0]['text']}."
            yield {"contentBlockDelta": {"delta": {"text": greeting}}}
        else:
            for chunk in generate_chunks([block["text"] for block in blocks]):
                yield {"contentBlockDelta": {"delta": {"text": chunk}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls_tool else "end_turn"}}


@tool(context=True)
def ask_name(tool_context: ToolContext) -> str:
    """Asks for the user's name."""
    return tool_context.interrupt("name", reason=QUESTION)


def create_agent(_context_id: str) -> Agent:
    return Agent(
        name="tides",
        description="Reports the tides.",
        model=ScriptedModel(),
        tools=[ask_name],
        callback_handler=None,
    )


restrict_to_loopback()
listener, url = listen()
server = A2AServer(
    agent_factory=create_agent,
    http_url=url,
    enable_a2a_compliant_streaming=sys.argv[1:] == ["artifacts"],
)
asyncio.run(serve(server.to_starlette_app(), listener, url))
