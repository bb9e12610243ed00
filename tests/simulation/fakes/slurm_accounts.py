"""What `sacctmgr` keeps in the fake Slurm. No association has a partition."""

import re
from dataclasses import dataclass, field


class Error(Exception):
    """The command exits with 1."""


@dataclass
class Association:
    parent: str = ""
    at_once: dict = field(default_factory=dict)
    minutes: dict = field(default_factory=dict)
    submissions: int | None = None

    def set(self, settings):
        """Lists of TRES merge, and -1 clears."""
        for key, limits in (("GrpTRES", self.at_once), ("GrpTRESMins", self.minutes)):
            for tres, count in settings_in(settings.get(key, "").split(",")).items():
                limits[tres] = int(count)
                if count == "-1":
                    del limits[tres]
        if count := settings.get("GrpSubmitJobs"):
            self.submissions = None if count == "-1" else int(count)
        self.parent = settings.get("parent", self.parent)


def settings_in(words):
    return dict(word.split("=", 1) for word in words if "=" in word)


class Accounts:
    def __init__(self):
        # By account and user. An account's own has no user.
        self.associations = {("root", ""): Association(), ("root", "root"): Association()}
        self.descriptions = {"root": "default root account"}
        self.defaults = {"root": "root"}

    def has(self, account, user):
        """With no account, any of the user's will do."""
        if account:
            return (account, user) in self.associations
        return any(user == known for _, known in self.associations)

    def over(self, account, user):
        keys = (account, ""), (account, user)
        return [self.associations[key] for key in keys if key in self.associations]

    def load(self, text):
        parent = "root"
        for line in text.splitlines():
            kind, name = re.match(r"(\w+) - '([^']*)'", line).groups()
            settings = dict(re.findall(r":(\w+)='([^']*)'", line))
            if kind == "Parent":
                if (parent := name) not in self.descriptions:
                    raise Error(f"You need to add this parent ({name}) as a child first")
            elif kind == "Account":
                self.descriptions.setdefault(name, settings.get("Description", name))
                self.associations.setdefault((name, ""), Association(parent)).set(settings)
            elif kind == "User":
                if not self.has("", name):
                    self.defaults[name] = parent
                self.associations.setdefault((parent, name), Association()).set(settings)

    def run(self, words, in_use):
        """`in_use` has the account and user of each job."""
        verb, entity, *rest = (word for word in words if not word.startswith("-"))
        if verb == "show":
            fields = settings_in(rest)["format"].split(",")
            rows = self._rows(entity, "OnlyDefaults" in rest)
            return "".join("|".join(row.get(name, "") for name in fields) + "\n" for row in rows)
        cut = rest.index("set") if "set" in rest else len(rest)
        where, settings = settings_in(rest[:cut]), settings_in(rest[cut:])
        names, account = where["name"].split(","), settings.get("DefaultAccount")
        if entity == "account":
            keys = [(name, "") for name in names]
        else:
            keys = [(account or where["account"], name) for name in names]
        if not (keys := [key for key in keys if key in self.associations]):
            raise Error(f"Nothing {'deleted' if verb == 'delete' else 'modified'}")
        if verb == "delete":
            self._delete([gone for key in keys for gone in self._under(key)], in_use)
        elif account:
            self.defaults |= {user: account for _, user in keys}
        elif settings.get("parent", "root") not in self.descriptions:
            raise Error("Parent Account doesn't exist")
        else:
            for key in keys:
                self.associations[key].set(settings)
        return ""

    def _under(self, key):
        yield key
        if not key[1]:
            for other, own in self.associations.items():
                if other != key and key[0] in (other[0], own.parent):
                    yield from self._under(other)

    def _delete(self, keys, in_use):
        if not in_use.isdisjoint(keys):
            raise Error("Job(s) active, cancel job(s) before remove")
        for account, user in keys:
            del self.associations[account, user]
            if not user:
                del self.descriptions[account]
            elif self.defaults.get(user) == account:
                del self.defaults[user]

    def _rows(self, entity, only_defaults):
        if entity == "assoc":
            return [
                {
                    "Account": account,
                    "User": user,
                    "ParentName": own.parent,
                    "GrpTRES": _written(own.at_once),
                    "GrpTRESMins": _written(own.minutes),
                    "GrpSubmitJobs": "" if own.submissions is None else str(own.submissions),
                }
                for (account, user), own in self.associations.items()
                if not only_defaults or self.defaults.get(user) == account
            ]
        return {
            "account": [{"Account": k, "Description": v} for k, v in self.descriptions.items()],
            "cluster": [{"Cluster": "lab"}],
            "qos": [{"Name": "normal"}],
        }[entity]


def _written(limits):
    return ",".join(f"{tres}={count}" for tres, count in sorted(limits.items()))
