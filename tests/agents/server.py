"""An MCP server on the official SDK, with the tools that the tests use on the npm server too."""

import anyio
from mcp import types
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("files", log_level="ERROR")


@server.tool()
async def echo(message: str) -> str:
    return f"Echo: {message}"


@server.tool(name="get-sum")
async def get_sum(a: int, b: int) -> str:
    return f"The sum of {a} and {b} is {a + b}."


@server.tool(name="trigger-long-running-operation")
async def work(duration: float, steps: int, ctx: Context) -> str:
    for step in range(steps):
        await anyio.sleep(duration / steps)
        await ctx.report_progress(step + 1, steps)
    return "Long running operation completed."


@server.tool(name="trigger-sampling-request")
async def sample(prompt: str, ctx: Context) -> str | types.InputRequiredResult:
    messages = [types.SamplingMessage(role="user", content=types.TextContent(text=prompt))]
    if ctx.session.protocol_version < "2026":
        return (await ctx.session.create_message(messages, max_tokens=9)).content.text
    if ctx.input_responses:
        return f"{ctx.request_state}: {ctx.input_responses['ask'].content.text}"
    params = types.CreateMessageRequestParams(messages=messages, max_tokens=9)
    ask = types.CreateMessageRequest(params=params)
    return types.InputRequiredResult(input_requests={"ask": ask}, request_state="resumed")


server.run()
