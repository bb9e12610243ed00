"""Input of any size, in the working folder of a child process."""

import asyncio
import gzip
import io
import json
import re
import struct
import zipfile
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from tenure.api.app import create_app
from tenure.authority import Authority
from tenure.contract.sessions import CreateLoginLink
from tenure.core.amounts import MIB
from tenure.core.refusal import Refusal, invalid
from tests.fuzz.parsers import samples
from tests.site import SMALL_SITE, Site

ROW = b'<row><c t="str"><v>Login</v></c></row>'


def file(content, name="input"):
    (path := Path(name)).write_text(content)
    return path


def gzipped(size, start=b""):
    """It unpacks to one line of that size. Members may follow each other in a gzip file."""
    whole, rest = divmod(size - len(start), MIB)
    members = gzip.compress(start) + gzip.compress(b"x" * MIB) * whole + gzip.compress(b"x" * rest)
    (path := Path("input.gz")).write_bytes(members)
    return path


def worksheet(rows, before=b""):
    opening = samples.SHEET.splitlines()[0]
    return b"%s%s<sheetData>%s</sheetData></worksheet>" % (opening, before, rows)


def workbook_parts():
    sheet = worksheet(ROW + ROW.replace(b"Login", b"ana"))
    return samples.workbook_parts() | {samples.SHEET_PATH: sheet}


def workbook_with(padding):
    return samples.workbook(workbook_parts()[samples.SHEET_PATH], padding=padding)


def workbook_that_lies(size):
    """A part that claims to be one byte long, with the checksum of that byte."""
    packer, packed = zlib.compressobj(wbits=-15), io.BytesIO()
    block = packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH)
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", block * (size // MIB) + struct.pack("<H", 3))
        (part,) = archive.infolist()
        part.compress_type, part.file_size, part.CRC = zipfile.ZIP_DEFLATED, 1, zlib.crc32(b"\0")
    return packed.getvalue()


def workbook_of_one_part(sheets):
    """Every sheet is the same large part."""
    book = samples.workbook_parts()["xl/workbook.xml"]
    start, end = book.index(b"<sheets>") + len(b"<sheets>"), book.index(b"</sheets>")
    book = book[:start] + book[start:end] * sheets + book[end:]
    return samples.workbook(worksheet(b"", b"<a/>" * 100_000), **{"xl/workbook.xml": book})


def jobspec(resources=({"type": "node", "count": 1},), **system):
    return {"version": 1, "resources": [*resources], "tasks": [], "attributes": {"system": system}}


def resource_set(ranks, cores):
    entry = {"rank": f"0-{ranks - 1}", "children": {"core": f"0-{cores - 1}"}}
    return json.dumps({"version": 1, "execution": {"R_lite": [entry], "nodelist": [nodes(ranks)]}})


def nodes(count, prefix="n"):
    return f"{prefix}[1-{count}]"


def nested(levels, wrap, innermost):
    for _ in range(levels - 1):
        innermost = wrap(innermost)
    return innermost


@contextmanager
def small_site():
    Authority.create("site.db", lambda: 0)
    with closing(Site("site.db")) as site:
        site.apply(SMALL_SITE)
        yield site


def call(operation):
    with small_site() as site:
        return site.call(operation)


def post_form(size):
    server = "https://tenure.test"

    async def exchange(site):
        link = site.call(CreateLoginLink(user="ana", server=server)).url
        transport = httpx.ASGITransport(create_app(site.authority))
        async with httpx.AsyncClient(transport=transport, follow_redirects=True) as http:
            csrf = re.search(r'name="csrf" value="(\w+)"', (await http.get(link)).text)[1]
            form = f"csrf={csrf}&padding=".ljust(size, "x")
            kind = {"Content-Type": "application/x-www-form-urlencoded"}
            return await http.post(
                "https://tenure.test/portal/sign-out", content=form, headers=kind
            )

    with small_site() as site:
        response = asyncio.run(exchange(site))
    if response.status_code == 413:
        raise invalid(response.text)
    response.raise_for_status()


def send(method, path, body=b"", by="admin"):
    """On a site where ana has the lease `held`. An error is raised as a refusal."""

    async def exchange(app, token):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://tenure") as http:
            signed = {"Authorization": f"Bearer {token}"}
            return await http.request(method, path, content=body, headers=signed)

    with small_site() as site:
        site.lease(id="held", nodes=2)
        response = asyncio.run(exchange(create_app(site.authority), site.token(by)))
    if response.is_error:
        raise Refusal.from_json(response.json())
