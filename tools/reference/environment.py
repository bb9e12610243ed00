"""Every variable of Tenure's own that the source names, and those of others that matter."""

import re
from pathlib import Path

import tenure
from tools.reference.markdown import table

_OWN = {
    "TENURE_DB": "A SQLite file or a `postgresql://` URL, used directly as an administrator",
    "TENURE_DEBUG": "If set, a bug in a command shows its traceback",
    "TENURE_HANDLERS": "The folder outside which a server runs no "
    "[handler](../handlers.md#who-may-set-a-command)",
    "TENURE_TOKEN": "The token for a server, in place of a saved one",
    "TENURE_URL": "The server that commands go to. It comes before `TENURE_DB`",
}
_OTHERS = {
    "`COLUMNS`": "The width of tables",
    "`HTTPS_PROXY`, `HTTP_PROXY`, `NO_PROXY`": "The proxy through which commands reach a server",
    "`PATH`, `SLURM_CONF`, `SLURM_JWT`": "Where Slurm's commands are, and what they are given",
    "`SSL_CERT_FILE`": "The certificates to trust, for a server whose own has a private issuer",
    "`XDG_CONFIG_HOME`, `XDG_DATA_HOME`": "Where a saved login and the default database are",
}


def own_variables():
    source = "".join(p.read_text("utf-8") for p in Path(tenure.__file__).parent.rglob("*.py"))
    return sorted(set(re.findall(r'"(TENURE_[A-Z_]+)"', source)))


def blocks():
    yield "# Environment reference"
    yield table(["Variable", "Meaning"], ([f"`{name}`", _OWN[name]] for name in own_variables()))
    yield "These are not Tenure's own, but it heeds them:"
    yield table(["Variable", "Meaning"], _OTHERS.items())
    yield (
        "A key of the [site file](site-file.md) that ends in `_env` names a variable of your "
        "choice, in which the server finds a secret."
    )
