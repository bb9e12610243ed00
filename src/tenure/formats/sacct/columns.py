"""What is known of sacct's columns. Their names are kept in lower case."""

import re
from collections.abc import Iterable

from tenure.core.refusal import invalid

COMMAND = (
    "SLURM_TIME_FORMAT=%s sacct -a -X -D -P --noconvert -S START -E now -o Cluster,JobID,JobIDRaw,"
    "Submit,Start,End,ElapsedRaw,State,Account,User,Partition,QOS,Reservation,Timelimit,NodeList,"
    "AllocTRES"
)

# The columns that make a job run, in the order in which `RunReader` takes them.
READ = {
    name.lower(): name
    for name in (
        *("JobIDRaw", "JobID", "Submit", "Start", "End", "ElapsedRaw", "Elapsed", "Suspended"),
        *("AllocTRES", "AllocCPUS", "CPUTimeRAW", "Timelimit", "TimelimitRaw", "NodeList"),
        *("State", "Cluster", "Account", "User", "Partition", "QOS", "Reservation"),
    )
}

# Users write these, and sacct escapes nothing in them: not its delimiter, not a line break.
FREE_TEXT = frozenset(
    {"jobname", "comment", "admincomment", "systemcomment", "constraints", "container", "extra"}
    | {"submitline", "workdir", "stdin", "stdout", "stderr", "wckey", "licenses"}
)

# What a column's values look like, which shows where it lies when free text has shifted it.
SHAPES = {
    name: re.compile(shape)
    for shape, names in {
        r"[0-9]+(?:[_+.]\S+)?": ("jobid", "jobidraw"),
        r"[0-9]{4}-[0-9-]+[T ][0-9:]\S*+|[0-9]{9,}|Unknown|None": ("submit", "start", "end"),
        r"[0-9]+": ("elapsedraw", "cputimeraw"),
        r"[0-9.]+[KM]?": ("alloccpus", "nnodes"),
        r"[0-9]*": ("uid", "gid"),
        r"[0-9.-]+(?::[0-9.]+)+": ("elapsed", "suspended", "cputime", "totalcpu", "exitcode"),
        r"[0-9:-]*|UNLIMITED|Partition_Limit|INVALID": ("timelimit", "timelimitraw"),
        r"[A-Z_]+(?: by [0-9]+)?": ("state",),
        r"(?:[^\s=]++=\S++)?": ("alloctres", "reqtres"),
    }.items()
    for name in names
}

_SPELLINGS = {"ncpus": "alloccpus"}
_KNOWN = frozenset(READ).union(FREE_TEXT, SHAPES, ("maxrss", "reqcpus", "reqmem"))
# Each need, with the sets of columns that meet it.
_NEEDS = {
    "JobIDRaw (or JobID)": [{"jobidraw"}, {"jobid"}],
    "Account": [{"account"}],
    "AllocTRES (or AllocCPUS)": [{"alloctres"}, {"alloccpus"}, {"cputimeraw"}],
    "ElapsedRaw (or Elapsed, or Start and End)": [{"elapsedraw"}, {"elapsed"}, {"start", "end"}],
}


def column_name(title: str) -> str:
    """The name in a header, or in an option such as `JobName%30`."""
    name = re.sub(r"[\W_]", "", title.partition("%")[0]).lower()
    return _SPELLINGS.get(name, name)


def is_header(names: Iterable[str]) -> bool:
    return len(_KNOWN.intersection(names)) >= 2


def check_chargeable(names: Iterable[str]) -> None:
    present = set(names)
    missing = [need for need, ways in _NEEDS.items() if not any(way <= present for way in ways)]
    if missing:
        raise invalid(
            f"Charging needs columns that are missing: {'; '.join(missing)}. "
            f"This command gives them: {COMMAND}",
            missing=[need.split()[0] for need in missing],
        )
