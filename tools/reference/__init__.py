"""The pages in docs/reference/, made from the code. `make reference` rewrites them."""

from pathlib import Path

from tools.reference import commands, environment, errors, routes, site_file

FOLDER = Path(__file__).parents[2] / "docs/reference"
_WARNING = "<!-- Made by `make reference`. Change the code, or tools/reference/. -->"


def pages():
    """Each page's text, by its path."""
    return {
        FOLDER / f"{name}.md": "\n\n".join(filter(None, [_WARNING, *module.blocks()])) + "\n"
        for name, module in {
            "commands": commands,
            "environment": environment,
            "errors": errors,
            "routes": routes,
            "site-file": site_file,
        }.items()
    }
