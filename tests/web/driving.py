"""Using a page as a person does: by what its labels say."""

from axe_playwright_python.sync_playwright import Axe

_CUT_OFF = """[...document.querySelectorAll(".table:has(table)")]
    .filter(table => table.scrollWidth > table.clientWidth + 1).map(table => table.ariaLabel)"""


def follow(page, name, within=None):
    scope = page.get_by_role("navigation", name=within) if within else page
    links = scope.get_by_role("link", name=name, exact=True)
    (links if links.count() else scope.get_by_role("link", name=name)).first.click()
    page.wait_for_load_state()


def press(page, name, exact=False):
    page.get_by_role("button", name=name, exact=exact).first.click()
    page.wait_for_load_state()


def fill(page, by_label):
    for label, text in by_label.items():
        fields = page.locator("input, textarea").and_(page.get_by_label(label))
        fields.first.fill(text)


def row(page, text):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=text))


def alert(page):
    return page.get_by_role("alert")


def status(page):
    return page.get_by_role("status")


def faults_of(page):
    """What axe-core finds with everything unfolded, and what does not fit the screen."""
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    faults = [
        f"{page.url}: {fault['id']}: {fault['nodes'][0]['html'][:150]}"
        for fault in Axe().run(page).response["violations"]
    ]
    is_too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    faults += [f"{page.url} is too wide"] * is_too_wide
    return faults + [f"{page.url}: {name} is cut off" for name in page.evaluate(_CUT_OFF)]
