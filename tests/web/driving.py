"""Using a page as a person does: by what its labels say."""

from axe_playwright_python.sync_playwright import Axe

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_FAULTS = """async () => [
    ...(await axe.run({resultTypes: ["violations"]})).violations
        .map(fault => `${fault.id}: ${fault.nodes[0].html.slice(0, 150)}`),
    ...[...document.querySelectorAll("html, .table:has(table)")]
        .filter(box => box.scrollWidth > box.clientWidth + 1)
        .map(box => `${box.ariaLabel ?? "The page"} is cut off`),
]"""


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
    """What axe-core finds with everything unfolded, and what does not fit, on two screens."""
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    page.evaluate(Axe().axe_script)
    faults = []
    for viewport, scheme in ((PHONE, "dark"), (WIDE, "light")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        faults += [f"{page.url}, {scheme}: {fault}" for fault in page.evaluate(_FAULTS)]
    return faults
