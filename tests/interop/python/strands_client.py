"""Calls `demo --legacy` through the client of Strands, which speaks only A2A 0.3."""

import asyncio
import sys

from peer import QUESTION, report, same
from scenario import restrict_to_loopback
from strands.agent.a2a_agent import A2AAgent

restrict_to_loopback()
DEMO = A2AAgent(sys.argv[1])


async def send_text(prompt: str) -> tuple[str, str]:
    """Returns the task's state and the text of the result."""
    result = await DEMO.invoke_async(prompt)
    text = "".join(block["text"] for block in result.message["content"])
    return result.state["a2a_task_state"], text


async def text() -> None:
    same(await send_text("Grüße"), ("completed", "Grüße"))


async def streaming() -> None:
    same(await send_text("countdown 2"), ("completed", "2\n1\n"))


async def rejection() -> None:
    same(await send_text("countdown 0"), ("rejected", "Send a whole number from 1 to 3600."))


async def question() -> None:
    """The client has no way to send a follow-up message."""
    same(await send_text("interview"), ("input-required", QUESTION))


asyncio.run(report([text, streaming, rejection, question]))
