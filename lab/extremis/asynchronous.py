"""The Extremis API for asyncio."""

from lab.engine.asynchronous import AsyncAPI
from lab.extremis.api import Extremis


class AsyncExtremis(AsyncAPI, of=Extremis):
    """`Extremis` for asyncio. Await each of its methods, and use it in `async with`."""
