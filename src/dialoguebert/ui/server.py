"""Prefect's server behind a guard, with the reports beside it. Its API can run any command, and has no password."""

import asyncio
import sys
from http import HTTPStatus

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dialoguebert.tasks.reporting import REPORTS_LINK
from dialoguebert.ui.home import HOST

RETRY_DELAYS = (0.05, 0.1, 0.2, 0.5, 1, 2)


def guarded(app: ASGIApp) -> ASGIApp:
    """Lets in programs on this machine and the UI's own pages.

    CORS would not do: it stops neither a posted form, nor a WebSocket, nor a site whose name resolves to loopback.
    """

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def unframed(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["X-Frame-Options"] = "DENY"
            await send(message)

        if scope["type"] == "lifespan" or is_own(Headers(scope=scope)):
            await app(scope, receive, unframed)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("This server answers only its own pages.", 403)(scope, receive, send)

    return guard


def is_own(headers: Headers) -> bool:
    """Any port will do, so that the UI works through an ssh tunnel."""
    host = headers.get("host", "")
    return host.partition(":")[0] in (HOST, "localhost") and headers.get("origin", f"http://{host}") == f"http://{host}"


def patient(app: ASGIApp) -> ASGIApp:
    """While SQLite is busy, Prefect answers 503. Its Python client tries again, but a click in the UI would be lost."""

    async def retry(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        for delay in RETRY_DELAYS:
            try:
                await app(dict(scope), replaying(body, receive), unless_busy(send))
            except* BusyError:
                await asyncio.sleep(delay)
            else:
                return None
        return await app(scope, replaying(body, receive), send)

    return retry


class BusyError(Exception):
    pass


def replaying(body: bytes, receive: Receive) -> Receive:
    unread = [body]

    async def replay() -> Message:
        return {"type": "http.request", "body": unread.pop()} if unread else await receive()

    return replay


def unless_busy(send: Send) -> Send:
    async def forward(message: Message) -> None:
        if message.get("status") == HTTPStatus.SERVICE_UNAVAILABLE:
            raise BusyError
        await send(message)

    return forward


def application() -> ASGIApp:
    app = create_app(final=True)
    reports = StaticFiles(directory=get_current_settings().home / REPORTS_LINK)
    app.router.routes.insert(0, Mount(f"/{REPORTS_LINK}", reports))
    return guarded(patient(app))


if __name__ == "__main__":
    uvicorn.run(application(), host=HOST, port=int(sys.argv[1]), log_level="warning", timeout_graceful_shutdown=3)
