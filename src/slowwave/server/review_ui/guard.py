"""What keeps other sites out of the pages: the Host and Origin checks, the headers and the cookie."""

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import Response

from slowwave.errors import Denied
from slowwave.server.review_ui import ROOT
from slowwave.service.logins import LOGIN_SECONDS

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def check_host(request: Request, public: str | None) -> None:
    """Refuse an unknown host name. Another site could point its own name at this machine."""
    own_address = (request.scope.get("server") or [None])[0]
    if _host(request) not in {*_LOOPBACK, own_address, urlsplit(public or "").hostname} - {None}:
        raise Denied("The pages are not served under this name. Set review.public_url in slowwave.toml.")


def check_origin(request: Request, public: str | None) -> None:
    origin, host = request.headers.get("origin"), request.headers.get("host")
    if origin and origin not in (public, f"http://{host}", f"https://{host}"):
        raise Denied(
            "This form came from another site. Behind a proxy, set review.public_url in slowwave.toml."
        )


def cookie_name(request: Request) -> str:
    """Name the cookie after the port: cookies ignore ports, and one machine can serve several directories."""
    return f"slowwave_{(request.scope.get('server') or [None, 0])[1]}"


def set_cookie(request: Request, response: Response, secret: str, public: str | None) -> None:
    proxied = _host(request) == urlsplit(public or "").hostname or request.headers.get("origin") == public
    secure = request.url.scheme == "https" or (proxied and str(public).startswith("https:"))
    response.set_cookie(
        cookie_name(request), secret, LOGIN_SECONDS, path=ROOT, secure=secure, httponly=True, samesite="lax"
    )


def _host(request: Request) -> str:
    host = request.headers.get("host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
