"""What the manual points at is there."""

import re
from collections import Counter
from functools import cache
from urllib.parse import unquote, urlsplit

from tests.docs.pages import PAGES, ROOT, commands_in, tokens_of
from tools import reference
from tools.reference.commands import all_commands
from tools.reference.markdown import anchor


@cache
def tokens(page):
    return tokens_of(page.read_text())


def anchors(page):
    headings = Counter(
        anchor("".join(part.content for part in text.children))
        for opening, text in zip(tokens(page), tokens(page)[1:], strict=False)
        if opening.type == "heading_open"
    )
    return {f"{name}-{n}" if n else name for name, count in headings.items() for n in range(count)}


def links(page):
    """The file and the anchor of each link and image that stays within the project."""
    for part in (part for token in tokens(page) for part in token.children or ()):
        if target := part.attrs.get("href") or part.attrs.get("src"):
            url = urlsplit(unquote(target))
            if not url.scheme:
                yield (page.parent / url.path).resolve() if url.path else page, url.fragment


def test_the_reference_is_up_to_date():
    stale = [path.name for path, text in reference.pages().items() if path.read_text() != text]
    assert stale == [], "Run `make reference`."


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name} -> {file.name}#{fragment}"
        for page in PAGES
        for file, fragment in links(page)
        if not file.exists() or (fragment and fragment not in anchors(file))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {file for file, _ in links(readme)} - {readme} == set()


def test_every_example_uses_commands_and_options_that_exist():
    commands, unknown = all_commands(), []
    blocks = [token for page in PAGES for token in tokens(page) if token.type == "fence"]
    examples = [line for block in blocks for line, _ in commands_in(block) if line[:7] == "tenure "]
    assert len(examples) > 50
    for line in examples:
        words = re.split(" [#|>]", line)[0].split()
        name = tuple(words[:3] if tuple(words[:3]) in commands else words[:2])
        options = {word.partition("=")[0] for word in words if word.startswith("--")}
        if name not in commands or not options <= spellings(commands[name]):
            unknown.append(line)
    assert unknown == []


def spellings(command):
    return {word for param in command.params for word in (*param.opts, *param.secondary_opts)}
