"""Keeps other web sites out. The playground has no login, and it spends the maintainer's model key."""

import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Any port, so that `ssh -L` works. Any other name could be one that a site has pointed at 127.0.0.1.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


class OwnPageOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = PlainTextResponse("The playground answers only its own page, on loopback.", 403)
        await (self._app if _is_own(scope) else refusal)(scope, receive, send)


def _is_own(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    if not _LOOPBACK_HOST.fullmatch(host) or headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    # An <img> or <script> on another site sends no Origin. A link to the page is harmless.
    from_elsewhere = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
    return not from_elsewhere or (scope["method"], scope["path"]) == ("GET", "/")
