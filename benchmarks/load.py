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

    @property
    def grants_a_second(self):
        return self.statuses[201] / self.seconds

    def milliseconds(self, fraction):
        return 1000 * sorted(self.latencies)[int(fraction * (len(self.latencies) - 1))]


def lease_for(seconds, connections, port, token, bodies, *, release=False):
    """Each connection asks for the next of the leases as soon as it has its last answer."""
    load = Load()

    async def post(reader, writer, path, document):
        sent, body = time.perf_counter(), json.dumps(document)
        writer.write(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(_LENGTH.search(head)[1]))
        load.statuses[int(head[9:12])] += 1
        load.latencies.append(time.perf_counter() - sent)
        return answer

    async def keep_asking(deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.perf_counter() < deadline:
            answer = await post(reader, writer, "/v1/leases", next(bodies))
            if release and (id_ := json.loads(answer).get("id")):
                await post(reader, writer, f"/v1/leases/{id_}/release", {})
        writer.close()

    async def run():
        began = time.perf_counter()
        await asyncio.gather(*(keep_asking(began + seconds) for _ in range(connections)))
        load.seconds = time.perf_counter() - began

    uvloop.run(run())
    return load
