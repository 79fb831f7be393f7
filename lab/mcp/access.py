"""Who may call the server, and as which user. No message of this module shows a token."""

import hashlib
import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken

from lab.errors import InputError

SHORTEST_TOKEN = 20
_TOKEN = re.compile(rf"[!-~]{{{SHORTEST_TOKEN},}}")
_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


class Access:
    """Knows the user of each call: the one fixed `user`, or the one whose token the call bears.

    `tokens` maps each token to its user. This is also the SDK's `TokenVerifier`.
    """

    def __init__(self, user: str | None, tokens: Mapping[str, str] | None) -> None:
        if (user is None) == (tokens is None):
            raise InputError(
                "Say whose memories to serve. Give either one user (--user), or a token for each "
                "user (--tokens)."
            )
        if tokens is not None and not tokens:
            raise InputError("No token is listed, so nobody could call the server. Add one.")
        for number, token in enumerate(tokens or (), 1):
            if not (isinstance(token, str) and _TOKEN.fullmatch(token)):
                raise InputError(
                    f"Token number {number} must be at least {SHORTEST_TOKEN} ASCII characters "
                    f"without a space. {_MAKE_ONE}"
                )
        self._fixed_user = user
        self._by_digest = {_digest(token): owner for token, owner in (tokens or {}).items()}
        self.has_tokens = tokens is not None
        self.users = [user] if user is not None else list(self._by_digest.values())
        if not all(isinstance(name, str) and name and name == name.strip() for name in self.users):
            raise InputError("A user's id must be text that is not blank, with no space around it.")

    async def verify_token(self, token: str) -> AccessToken | None:
        """Looks up the token's hash, so that the time it takes says nothing about any token."""
        user = self._by_digest.get(_digest(token))
        return None if user is None else AccessToken(token="", client_id=user, scopes=[])

    def current_user(self) -> str:
        """Gives the user for whom the tool that is running was called."""
        if self._fixed_user is not None:
            return self._fixed_user
        if (verified := get_access_token()) is None:
            raise InputError("This server needs a bearer token, which only HTTP can carry.")
        return verified.client_id

    def check_transport(self, http: bool, host: str) -> None:
        """Refuses tokens without HTTP, and without tokens any address but this machine's own."""
        if self.has_tokens and not http:
            raise InputError("Tokens are for HTTP. Add --http, or give one --user for stdio.")
        if is_loopback(host):
            return
        if not http:
            raise InputError(f"The host {host!r} is for HTTP. Add --http, or leave the host out.")
        if not self.has_tokens:
            raise InputError(
                f"{host!r} is not a loopback address, so anyone who can reach it could read and "
                "erase these memories. Give --tokens in place of --user, or leave --host out."
            )


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


def is_loopback(host: str) -> bool:
    """No name but "localhost" counts, since another could come to stand for any address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_tokens(path: Path) -> dict[str, str]:
    """Reads a file with a user's id and a token on each line. A user may have several lines."""
    try:
        lines = path.expanduser().read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:  # The path is not shown, in case a token was given in its place.
        raise InputError(
            f"The file of tokens cannot be read: {error.strerror}. Give the path of a file that "
            "has a user's id and a token on each line."
        ) from None
    tokens: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        *user, token = line.rsplit(maxsplit=1)
        if not user:
            raise InputError(f"{path}, line {number} needs a user's id, a space and a token.")
        if token in tokens:
            raise InputError(f"{path}, line {number} repeats a token. {_MAKE_ONE}")
        tokens[token] = user[0]
    return tokens
