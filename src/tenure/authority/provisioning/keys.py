"""Users' public SSH keys, for handlers to install."""

from sqlalchemy import select

from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.authority.records import find
from tenure.authority.writing import Writing
from tenure.contract import provisioning as contract
from tenure.store.tables import users
from tenure.store.tables.provisioning import ssh_keys


def keys_of(tx: Reading, user_id: str) -> list[str]:
    return tx.execute(select(ssh_keys.c.public_keys).filter_by(user_id=user_id)).scalar() or []


@handler
def show_ssh_keys(tx: Reading, request: contract.ShowSshKeys) -> contract.SshKeys:
    user = find(tx, users, request.user)
    return contract.SshKeys(user=user.name, public_keys=keys_of(tx, user.id))


@handler
def set_ssh_keys(tx: Writing, request: contract.SetSshKeys) -> contract.SshKeys:
    user, keys = find(tx, users, request.user), list(dict.fromkeys(request.public_keys))
    if keys != keys_of(tx, user.id):
        tx.remove(ssh_keys, user_id=user.id)
        tx.add(ssh_keys, user_id=user.id, public_keys=keys)
        tx.record("user.keys", user.name, {"keys": keys})
    return contract.SshKeys(user=user.name, public_keys=keys)
