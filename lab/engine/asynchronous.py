"""Makes the asyncio form of an API from the API itself, so that no method is written twice."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Self


class AsyncAPI:
    """The base of `class AsyncMemory(AsyncAPI, of=Memory)`.

    The subclass takes the arguments of the class that `of` names. Each public method of that class
    becomes a coroutine function with the same signature and docstring, which runs on a thread.
    """

    sync_class: ClassVar[type]
    sync: Any
    """The plain object that does the work. Code that cannot await may call it."""

    def __init_subclass__(cls, of: type | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if of is None:
            return
        cls.sync_class = of
        made = {"__init__": _constructor(of)}
        for name, member in inspect.getmembers(of):
            if name.startswith("_") or hasattr(cls, name):
                continue
            if inspect.isfunction(member):
                made[name] = _on_a_thread(name, member)
            elif inspect.ismethod(member):
                made[name] = _other_constructor(member)
        for name, function in made.items():
            function.__module__, function.__qualname__ = cls.__module__, f"{cls.__name__}.{name}"
            is_of_class = inspect.ismethod(getattr(of, name))
            setattr(cls, name, classmethod(function) if is_of_class else function)

    def __getattr__(self, name: str) -> Any:
        """Gives the plain object's public attributes, such as `path`."""
        if name.startswith("_") or name == "sync":
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.sync, name)

    def __fspath__(self) -> str:
        return str(self.sync.__fspath__())

    def close(self) -> None:
        """Closes the store. As in mem0, it is a plain call; `aclose` is the one to await."""
        self.sync.close()

    async def aclose(self) -> None:
        """Closes the store without blocking the event loop. `async with` does so at its end."""
        await _to_thread(self.sync.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


async def _to_thread(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    import asyncio  # A program that awaits nothing need not wait for it to load.

    return await asyncio.to_thread(function, *arguments, **options)


def _constructor(sync_class: Any) -> Callable[..., Any]:
    @wraps(sync_class.__init__)
    def construct(self: AsyncAPI, /, *arguments: Any, **options: Any) -> None:
        self.sync = self.sync_class(*arguments, **options)

    return construct


def _other_constructor(method: Any) -> Callable[..., Any]:
    """A class method, such as `from_config`, only calls the class. So it serves both classes."""

    @wraps(method.__func__)
    def construct(cls: type, /, *arguments: Any, **options: Any) -> Any:
        return method.__func__(cls, *arguments, **options)

    return construct


def _on_a_thread(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    async def call(self: AsyncAPI, /, *arguments: Any, **options: Any) -> Any:
        return await _to_thread(getattr(self.sync, name), *arguments, **options)

    return call
