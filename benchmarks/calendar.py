"""How long the portal takes to serve the calendar of a large, busy cluster.

Usage: python -m benchmarks.calendar [--nodes N] [--leases N] [--requests N]
"""

import argparse
import random
import re
import tempfile
from html import unescape
from pathlib import Path

from benchmarks.portal import Page, signed_in
from benchmarks.sites import create_site, lease_requests
from tenure.authority import LOCAL, Authority
from tenure.contract.leases import CreateLease

TARGET_MS = 300
_BAND = re.compile(r'href="(/portal/calendar[^"]*)" tabindex="-1">\s*<title>([^<]*)')


def book(authority, count):
    """Of 1 to 16 whole nodes for 4 hours to 4 days, so that the coming week is mostly full."""
    draw, requests = random.Random(1), lease_requests()
    sized = (
        next(requests) | {"nodes": draw.randint(1, 16), "duration": f"{draw.randint(4, 96)}h"}
        for _ in range(count)
    )
    for answer in [authority.submit(CreateLease(**fields), LOCAL) for fields in sized]:
        answer.result()


def views(http):
    """The whole cluster at each zoom, and then each step down to single nodes."""
    for zoom in ("day", "week", "month"):
        yield f"All nodes, {zoom}", f"/portal/calendar?zoom={zoom}"
    address = "/portal/calendar"
    while band := _BAND.search(http.get(address).text):
        address = unescape(band[1])
        yield f"{band[2]}, week", address


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--leases", type=int, default=3000)
    parser.add_argument("--requests", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        location = str(Path(folder, "tenure.db"))
        create_site(location, options.nodes)
        with Authority(location) as authority:
            book(authority, options.leases)
        with signed_in(location) as (http, pid):
            print(f"{options.nodes:,} nodes, {options.leases:,} leases; target {TARGET_MS} ms\n")
            print("| View | CPU ms | Wall ms | KiB |\n|---|--:|--:|--:|")
            for name, address in views(http):
                size = len(http.get(address).content)
                cpu, wall = Page(http, address, "", pid).measure(options.requests)
                print(f"| {name} | {cpu:.0f} | {wall:.0f} | {size / 1024:.0f} |")


if __name__ == "__main__":
    main()
