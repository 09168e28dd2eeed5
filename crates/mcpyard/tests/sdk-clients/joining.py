"""Usage: python joining.py URL TOOL. Signs in by OAuth with the official SDK, and prints the tool's answer."""

import asyncio
import sys
import webbrowser
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata


class Storage:
    tokens = None
    client_info = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client_info

    async def set_client_info(self, client_info):
        self.client_info = client_info


async def main(url, tool):
    answers = asyncio.Queue()

    async def receive_redirect(reader, writer):
        # A browser may open a spare connection, and send nothing on it.
        if head := await reader.read(65536):
            query = dict(parse_qsl(urlsplit(head.decode().split()[1]).query))
            writer.write(b"HTTP/1.0 200 OK\r\n\r\nSigned in")
            if "code" in query:
                answers.put_nowait(AuthorizationCodeResult(**query))
        writer.close()

    async def open_browser(address):
        webbrowser.open(address)

    callback = await asyncio.start_server(receive_redirect, "127.0.0.1", 0)
    redirect = f"http://127.0.0.1:{callback.sockets[0].getsockname()[1]}/callback"
    metadata = OAuthClientMetadata(client_name="Python SDK", redirect_uris=[redirect])
    auth = OAuthClientProvider(url, metadata, Storage(), open_browser, answers.get)
    http = httpx2.AsyncClient(auth=auth, timeout=60)
    async with Client(streamable_http_client(url, http_client=http)) as client:
        print((await client.call_tool(tool, {})).content[0].text)


asyncio.run(main(*sys.argv[1:]))
