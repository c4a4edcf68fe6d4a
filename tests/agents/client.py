"""Drives a guarded server with the official client: client.py SCENARIO MODE COMMAND..."""

import asyncio
import sys

from mcp import Client, ClientSession, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import MCPError

scenario, mode, command, *args = sys.argv[1:]
server = StdioServerParameters(command=command, args=args)
LONG = "trigger-long-running-operation"


async def sample(context, params):
    return types.CreateMessageResult(role="assistant", content=types.TextContent(text="a guess"), model="none")


def text(result):
    return result.content[0].text


async def refusal(call):
    try:
        await call
    except MCPError as error:
        return error.error.message
    raise AssertionError("the call was not refused")


async def ordinary():
    async with Client(server, mode=mode, sampling_callback=sample) as client:
        print(client.protocol_version)
        assert "echo" in [tool.name for tool in (await client.list_tools()).tools]
        echoes = await asyncio.gather(*(client.call_tool("echo", {"message": str(n)}) for n in range(8)))
        assert [text(echo) for echo in echoes] == [f"Echo: {n}" for n in range(8)]
        assert (await client.call_tool("get-sum", {"a": "one"})).is_error

        started = asyncio.Event()

        async def progress(done, total, message):
            started.set()

        slow = asyncio.create_task(client.call_tool(LONG, {"duration": 600, "steps": 6000}, progress_callback=progress))
        await started.wait()
        behind = asyncio.create_task(client.call_tool("echo", {"message": "behind"}))
        await asyncio.sleep(0.2)
        assert not behind.done()
        slow.cancel()
        assert text(await behind) == "Echo: behind"
        assert "a guess" in text(await client.call_tool("trigger-sampling-request", {"prompt": "?"}))


async def forbidden():
    async with Client(server, mode=mode) as client:
        print(await refusal(client.call_tool("get-sum", {"a": 1, "b": 1})))
        assert (await client.call_tool("echo", {})).is_error
        await refusal(client.call_tool("get-sum", {"a": 2, "b": 2}))
        await client.call_tool("echo", {"message": "first"})
        assert "is 6" in text(await client.call_tool("get-sum", {"a": 3, "b": 3}))


async def early():
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        print(await refusal(session.call_tool("get-sum", {"a": 1, "b": 1})))
        await session.initialize()
        assert "is 6" in text(await session.call_tool("get-sum", {"a": 3, "b": 3}))


asyncio.run(asyncio.wait_for(globals()[scenario](), 120))
