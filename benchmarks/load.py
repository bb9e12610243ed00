"""A small HTTP load generator, cheap enough to share two cores with what it measures."""

import asyncio
import json
import re
import time
from collections import Counter
from dataclasses import dataclass, field

import uvloop

_LENGTH = re.compile(rb"content-length: *([0-9]+)", re.IGNORECASE)


@dataclass
class Load:
    seconds: float = 0
    statuses: Counter = field(default_factory=Counter)
    latencies: list = field(default_factory=list)

    def milliseconds(self, fraction):
        return 1000 * sorted(self.latencies)[int(fraction * (len(self.latencies) - 1))]


def post_for(seconds, connections, port, path, token, bodies):
    """Each connection posts the next of the bodies as soon as it has its last answer."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    load = Load()

    async def keep_posting(deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < deadline:
            body = json.dumps(next(bodies))
            kind = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
            writer.write(f"{head}{kind}\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(_LENGTH.search(answer)[1]))
            load.statuses[int(answer[9:12])] += 1
            load.latencies.append(time.perf_counter() - sent)
        writer.close()

    async def run():
        began = time.perf_counter()
        await asyncio.gather(*(keep_posting(began + seconds) for _ in range(connections)))
        load.seconds = time.perf_counter() - began

    uvloop.run(run())
    return load
