"""`python as_user.py USER CLIENT_YAML ARGUMENT...`: root runs `tenure` as an ordinary user.

Python and the source may be in folders that are closed to that user, so they are opened first.
"""

import os
import pwd
import sys
from pathlib import Path


def opened(folder):
    return f"/proc/self/fd/{os.open(folder, os.O_RDONLY)}" if Path(folder).is_dir() else folder


if __name__ == "__main__":
    user, settings = pwd.getpwnam(sys.argv.pop(1)), Path(sys.argv.pop(1))
    sys.path[:] = map(opened, sys.path[1:])
    for module in sys.modules.values():
        if isinstance(folders := vars(module).get("__path__"), list):
            folders[:] = map(opened, folders)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)

    from tenure.cli import main, state

    state.SYSTEM_SETTINGS = settings
    main.main()
