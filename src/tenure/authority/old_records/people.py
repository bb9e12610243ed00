"""The users that the old records name."""

from collections import defaultdict

from tenure.authority import records
from tenure.authority.reading import Record
from tenure.authority.users.changing import add_user, change_user
from tenure.authority.writing import Writing
from tenure.contract.old_records import NamedPerson
from tenure.contract.users import AddUser, ChangeUser
from tenure.core.refusal import invalid, quoted
from tenure.store.tables import logins, users


class People:
    """A wrong match would hand someone a project, so a login means what it does on the cluster."""

    def __init__(self, tx: Writing) -> None:
        self._tx = tx
        self._users = {user.id: user for user in tx.rows(users)}
        self._by_name: dict[str, str] = {}
        self._by_email: defaultdict[str, set[str]] = defaultdict(set)
        self._by_login: dict[tuple[str | None, str], str] = {}
        self._with_another: set[tuple[str | None, str]] = set()
        for user in list(self._users.values()):
            self._index(user)
        for row in tx.rows(logins):
            self._by_login[row.cluster_id, row.login.lower()] = row.user_id
            self._with_another.add((row.cluster_id, row.user_id))
        self.added: list[str] = []
        self.changed: dict[str, None] = {}
        # What is amiss, with the first row to show it.
        self.warnings: dict[str, int] = {}

    def settle(self, person: NamedPerson, cluster_id: str | None, row: int) -> Record:
        """The user, who is added if need be."""
        if user := self._find(person, cluster_id):
            return self._complete(user, person, row)
        if not person.login:
            raise invalid(f"No user has the address {quoted(person.email)}. Give their login.")
        if records.lookup(self._tx, users, person.login):
            raise invalid(
                f"The user {person.login} does not go by that login on the cluster, so this may "
                "be someone else. Set the right user's login with `tenure user change`."
            )
        request = AddUser(name=person.login, email=person.email, full_name=person.name)
        user = self._index(self._tx.get(users, add_user(self._tx, request).id))
        self.added.append(user.name)
        return user

    def describe(self, person: NamedPerson, cluster_id: str | None, row: int) -> None:
        if user := self._find(person, cluster_id):
            self._complete(user, person, row)
        else:
            self.warnings.setdefault(
                f"{person.login or person.email} is no user, and is left out.", row
            )

    def _find(self, person: NamedPerson, cluster_id: str | None) -> Record | None:
        login = person.login or ""
        if id_ := self._by_login.get((cluster_id, login.lower())):
            return self._users[id_]
        id_ = self._by_name.get(login) or self._by_name.get(login.lower())
        if id_ and (cluster_id, id_) not in self._with_another:
            return self._users[id_]
        # Projects may share an office's address, so one that comes with a login proves nothing.
        email = login if "@" in login else "" if login else person.email or ""
        mailed = [self._users[id_] for id_ in self._by_email.get(email.lower(), ())]
        if len(mailed) > 1:
            names = " and ".join(sorted(user.name for user in mailed)[:2])
            raise invalid(f"{names} both have the address {quoted(email)}. Give a login.")
        return mailed[0] if mailed else None

    def _complete(self, user: Record, person: NamedPerson, row: int) -> Record:
        """An address may be how they sign in, so none is replaced."""
        if user.email and person.email and user.email.lower() != person.email.lower():
            warning = (
                f"{user.name} keeps the address {user.email}, and does not get {person.email}."
            )
            self.warnings.setdefault(warning, row)
        given = {"email": person.email, "full_name": person.name}
        if not (lacking := {k: v for k, v in given.items() if v and not getattr(user, k)}):
            return user
        change_user(self._tx, ChangeUser.parse({"user": user.id} | lacking))
        self.changed[user.name] = None
        return self._index(self._tx.get(users, user.id))

    def _index(self, user: Record) -> Record:
        self._users[user.id] = user
        if user.name_is_login:
            self._by_name[user.name] = user.id
        if user.email:
            self._by_email[user.email.lower()].add(user.id)
        return user
