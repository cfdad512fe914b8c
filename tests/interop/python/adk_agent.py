"""A Google ADK agent with a scripted model, served by `to_a2a` with its defaults."""

import asyncio
from collections.abc import AsyncGenerator

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.adk.tools import request_input
from google.genai.types import Content, Part
from peer import QUESTION, listen, serve
from scenario import generate_chunks, restrict_to_loopback


class ScriptedModel(BaseLlm):
    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse]:
        parts = [content.parts[0] for content in llm_request.contents if content.role == "user"]
        if parts[-1].text == "ask":
            part = Part.from_function_call(name=request_input.name, args={"message": QUESTION})
        elif parts[-1].function_response:
            part = Part(text=f"Hello, {parts[-1].function_response.response['result']}.")
        elif parts[0].text == "ask":
            part = Part(text=f"Hello, {parts[-1].text}.")
        else:
            part = Part(text="".join(generate_chunks([part.text for part in parts])))
        yield LlmResponse(content=Content(role="model", parts=[part]))


restrict_to_loopback()
agent = LlmAgent(
    name="tides",
    description="Reports the tides.",
    model=ScriptedModel(model="scripted"),
    tools=[request_input],
)
listener, url = listen()
app = to_a2a(agent, host="127.0.0.1", port=listener.getsockname()[1])
asyncio.run(serve(app, listener, url))
