"""Reading the manual, and typing what it says."""

import re
import shlex
import subprocess
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

_MARKDOWN = MarkdownIt().enable("table")
# They install Tenure, or run these very tests.
_NOT_REPEATED = ("make", "pip", "python3", ".")


def tokens_of(text):
    return _MARKDOWN.parse(text)


def section(page, heading):
    return (ROOT / page).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def commands_in(block):
    """Each line that a block of code says to type, with the output that it shows."""
    text = block.content.replace("\\\n", "")
    if block.info == "sh":
        return [(line, "") for line in text.splitlines() if line.strip()]
    typed = re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] if block.info == "console" else []
    return [step.partition("\n")[::2] for step in typed]


def follow(text, shell, monkeypatch):
    """Do what the text says, and check what it shows. Gives the lines that were typed."""
    typed, sentence = [], ""
    for token in tokens_of(text):
        if token.type == "inline":
            sentence = token.content
        elif token.type == "fence":
            if saving := re.search(r"[Ss]ave \w+ as\s`(.+)`:$", sentence):
                Path(saving[1]).write_text(token.content)
            sentence = ""
            for line, shown in commands_in(token):
                _type(line, shown, shell, monkeypatch)
                typed.append(line)
    return typed


def _type(line, shown, shell, monkeypatch):
    program, *words = shlex.split(line, comments=True)
    if program == "tenure":
        words += ["--port", "0"] * (words[0] == "serve")
        printed = shell(shlex.join(words), status=int(shown.startswith("Refused")))
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("…"))
        assert not shown or re.fullmatch(pattern, " ".join(printed.split())), f"{line}\n{printed}"
    elif program == "export":
        monkeypatch.setenv(*words[0].split("=", 1))
    elif program not in _NOT_REPEATED:
        subprocess.run(["sh", "-c", line], check=True)
