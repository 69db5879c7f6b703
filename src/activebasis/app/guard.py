"""Letting in only the person who was given the address."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
"""With any port, since SSH may forward another. A foreign name that leads here is refused."""
HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'self'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Refuses a request without the token, or with another site's `Host` or `Origin`."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        app = PlainTextResponse(refusal, 403) if refusal else self.app
        await app(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> str:
        host = request.headers.get("host", "")
        own = f"http://{host}"
        if not LOCAL_HOST.fullmatch(host) or request.headers.get("origin", own) != own:
            return "This page answers only to itself, at 127.0.0.1 or localhost."
        # All that the page loads lies under the token. A cookie would reach every local server.
        first = request.scope["path"].removeprefix("/").partition("/")[0]
        given = first or request.query_params.get("token", "")
        if not secrets.compare_digest(given.encode(errors="replace"), self.token):
            return "Open the whole address that `activebasis open` printed, with its token."
        return ""
