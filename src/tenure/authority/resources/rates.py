"""The rates of a resource over time."""

from typing import Any

from tenure.authority import records
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading, Record
from tenure.authority.records import find, find_resource, optional_moment, resource_name
from tenure.authority.writing import Writing
from tenure.contract import resources as contract
from tenure.contract.operation import Page, Removed
from tenure.core.ledger.money import decimal_su, parse_su
from tenure.formats.places import parsed
from tenure.store.tables import rates, resources


@handler
def add_rate(tx: Writing, request: contract.AddRate) -> contract.Rate:
    fields = request.model_copy(update={"start": request.start or "now"})
    return _present(tx, new_rate(tx, find_resource(tx, request.resource), fields, request.id))


@handler
def list_rates(tx: Reading, request: contract.ListRates) -> Page[contract.Rate]:
    query = rates.select()
    if request.resource:
        query = query.filter_by(resource_id=find_resource(tx, request.resource).id)
    return records.page(
        tx, request, query, rates.c.serial, lambda rows: [_present(tx, row) for row in rows]
    )


@handler
def remove_rate(tx: Writing, request: contract.RemoveRate) -> Removed:
    rate = find(tx, rates, request.rate)
    tx.remove(rates, id=rate.id)
    details = records.stated({"rate": rate.rate, "start": rate.start, "end": rate.end})
    tx.record("rate.remove", resource_name(tx, tx.get(resources, rate.resource_id)), details)
    return Removed(removed=rate.id)


def new_rate(
    tx: Writing, resource: Record, fields: contract.RateFields, id_: str | None = None
) -> Record:
    """Without a start, it has always held."""
    values = rate_values(tx, fields)
    rate = tx.add(rates, id=records.new_id(tx, rates, id_), resource_id=resource.id, **values)
    tx.record("rate.add", resource_name(tx, resource), records.stated(values))
    return rate


def rate_values(tx: Reading, fields: contract.RateFields) -> dict[str, Any]:
    return {"rate": parsed("rate", parse_su, fields.rate), **records.given_term(tx, fields)}


def _present(tx: Reading, row: Record) -> contract.Rate:
    return contract.Rate(
        id=row.id,
        resource=resource_name(tx, records.by_id(tx, resources)[row.resource_id]),
        rate=decimal_su(row.rate),
        start=optional_moment(row.start),
        end=optional_moment(row.end),
    )
