"""Moves work on large inputs off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Few, because each may hold a whole body and they all compete with the loop for the interpreter.
_POOL = ThreadPoolExecutor(2, "large-input")


async def compute(work: Callable[[], T], *, heavy: bool) -> T:
    if heavy:
        return await asyncio.get_running_loop().run_in_executor(_POOL, work)
    return work()
