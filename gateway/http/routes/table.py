"""All of the gateway's own routes."""

from fastapi.routing import APIRoute

from gateway.http.routes import batches, decisions, pages, proxy, records, status

_ROUTERS = (decisions.router, batches.router, proxy.router, records.router, status.router, pages.router)
ROUTES = [route for router in _ROUTERS for route in router.routes if isinstance(route, APIRoute)]
# These take a trailing slash too. A page's would break its relative links.
API_PATHS = frozenset(route.path for route in ROUTES if route not in pages.router.routes)
# All but those that need no key.
KEYED_PATHS = API_PATHS - {"/health", "/ready", "/metrics"}

_ENDPOINTS = {route.endpoint for route in ROUTES}


def is_ours(route: object) -> bool:
    """False for a route that was added to the app, which keeps FastAPI's usual ways."""
    return getattr(route, "endpoint", None) in _ENDPOINTS


def methods_of(path: str) -> list[str]:
    return sorted({method for route in ROUTES if route.path == path for method in route.methods or ()})
