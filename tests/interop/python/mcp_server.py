"""An MCP server on the official Python SDK: 1.x speaks 2025-11-25, and 2.x 2026-07-28."""

import asyncio
import socket
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import uvicorn
from pydantic import BaseModel

MARKS, TRANSPORT = Path(sys.argv[1]), sys.argv[2]


class Party(BaseModel):
    guests: int


if version("mcp").startswith("1."):
    from mcp.server.fastmcp import Context, FastMCP

    server = FastMCP("Bistro", log_level="ERROR")

    @server.tool(name="book")
    async def book_within_the_call(place: str, context: Context) -> str:
        """Books a table."""
        answer = await context.elicit(f"How many at {place}?", Party)
        return f"{place} for {answer.data.guests}"

else:
    from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve

    server = MCPServer("Bistro", log_level="ERROR")

    def ask(place: str) -> Elicit[Party]:
        return Elicit(f"How many at {place}?", Party)

    @server.tool(name="book")
    async def book_in_rounds(place: str, party: Annotated[Party, Resolve(ask)]) -> str:
        """Books a table."""
        return f"{place} for {party.guests}"


@server.tool()
def add(a: int, b: int) -> int:
    """Adds."""
    return a + b


@server.tool()
def divide(a: int, b: int) -> float:
    """Divides."""
    return a / b


@server.tool()
def secret() -> str:
    """Is in no skill."""
    return "hidden"


@server.tool()
async def linger(name: str, context: Context) -> str:
    """Works until it is canceled."""
    try:
        await context.report_progress(1, message="Lingering.")
        await asyncio.sleep(60)
    except asyncio.CancelledError:
        MARKS.write_text(name)
        raise
    return name


if TRANSPORT == "stdio":
    server.run()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
