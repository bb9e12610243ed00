"""The baseline for durable writes: a server that decides nothing, and commits each request.

It checks a hashed token, takes the writers' lock, reads the journal's head and commits four rows,
with the same durability as Tenure. Usage: python -m benchmarks.naive_server LOCATION PORT TOKEN
"""

import hashlib
import json
import sys
import time
from threading import Lock
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel
from sqlalchemy import BigInteger, Column, MetaData, Table, Text, func, select

from tenure.store.database import Database

metadata = MetaData()
tokens = Table("tokens", metadata, Column("digest", Text, primary_key=True))
written = [
    Table(
        name,
        metadata,
        Column("seq", BigInteger, primary_key=True, autoincrement=False),
        Column("at", BigInteger),
        Column("body", Text),
    )
    for name in ("journal", "leases", "holdings", "replies")
]


class Request(BaseModel):
    allocation: str
    user: str
    cluster: str
    nodes: int
    start: str
    duration: str


def digest(token):
    return hashlib.sha256(token.encode()).hexdigest()


def create_app(location, token):
    database = Database(location, create=True)
    with database.writing() as connection:
        metadata.create_all(connection)
        connection.execute(tokens.insert(), {"digest": digest(token)})
    app = FastAPI()
    # Spares the baseline its threads polling for the database's lock.
    turn = Lock()

    @app.post("/v1/leases", status_code=201)
    def create_lease(request: Request, authorization: Annotated[str, Header()]):
        with turn, database.writing() as connection:
            known = tokens.select().filter_by(digest=digest(authorization.removeprefix("Bearer ")))
            if not connection.execute(known).first():
                raise HTTPException(401)
            seq = (connection.execute(select(func.max(written[0].c.seq))).scalar() or 0) + 1
            row = {"seq": seq, "at": int(time.time()), "body": json.dumps(dict(request))}
            for table in written:
                connection.execute(table.insert(), row)
        return {"id": f"L{seq}", **dict(request)}

    return app


if __name__ == "__main__":
    location, port, token = sys.argv[1:]
    uvicorn.run(create_app(location, token), port=int(port), access_log=False, log_level="error")
