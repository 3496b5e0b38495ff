"""Prefect's server behind a guard, with the reports beside it. Its API can run any command, and has no password."""

import sys

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dialoguebert.tasks.reporting import REPORTS_LINK
from dialoguebert.ui.home import HOST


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


def application() -> ASGIApp:
    app = create_app(final=True)
    reports = StaticFiles(directory=get_current_settings().home / REPORTS_LINK)
    app.router.routes.insert(0, Mount(f"/{REPORTS_LINK}", reports))
    return guarded(app)


if __name__ == "__main__":
    uvicorn.run(application(), host=HOST, port=int(sys.argv[1]), log_level="warning", timeout_graceful_shutdown=3)
