"""Brings a request's path into the form that the router expects."""

from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.http.routes.table import API_PATHS


class PathMiddleware:
    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app = app
        self._root_path = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            if self._root_path and not scope.get("root_path"):
                scope["root_path"] = self._root_path
                # Some proxies take the prefix off, and others leave it on.
                if scope["path"] in API_PATHS or not f"{scope['path']}/".startswith(f"{self._root_path}/"):
                    scope["path"] = self._root_path + scope["path"]
            # The router would redirect, and clients don't follow that with their body.
            if scope["path"].endswith("/") and route_path(scope).rstrip("/") in API_PATHS:
                scope["path"] = scope["path"].rstrip("/")
        await self._app(scope, receive, send)


def route_path(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))
