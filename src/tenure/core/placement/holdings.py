"""Taking placements apart and putting them together."""

from collections.abc import Container, Iterable, Mapping

from tenure.core.placement.layout import Layout
from tenure.core.placement.placement import AmountPairs, Placement, Share
from tenure.core.placement.template import Template
from tenure.core.placement.use import IDLE, Use, subtracted
from tenure.core.refusal import Refusal, quoted
from tenure.core.wording import some_of

_MOST_NAMED = 10


def claims(layout: Layout, placement: Placement) -> list[tuple[int, Use]]:
    """Each element of the placement that the layout has, and what is held of it."""
    if placement.resolved and placement.resolved[0] is layout.numbering:
        return placement.resolved[1]
    by_key, templates, found = layout.by_key, layout.templates, []
    for key, share in placement.shares.items():
        number = by_key.get(key)
        if number is not None or (number := layout.find(key)) is not None:
            template = templates[number]
            claim = template.whole if share.parts is None else template.claim(share)
            if claim is not IDLE:
                found.append((number, claim))
    return found


def placement_of(layout: Layout, held: Mapping[int, Use]) -> Placement:
    keys, templates, shares = layout.keys, layout.templates, {}
    found = [(number, held[number]) for number in sorted(held) if held[number] is not IDLE]
    last_template = last_use = None
    for number, use in found:
        if use is not last_use or templates[number] is not last_template:
            last_template, last_use = templates[number], use
            share = last_template.share(use)
        shares[keys[number]] = share
    placement = Placement(shares)
    placement.resolved = layout.numbering, found
    return placement


def carried(placement: Placement, old: Layout, new: Layout) -> Placement:
    """The same vertices in another layout, as far as it has them."""
    held = {}
    for number, claim in claims(old, placement):
        if (there := new.by_path.get(old.paths[number])) is not None:
            before, after = old.templates[number], new.templates[there]
            is_same = before is after
            held[there] = claim if is_same else after.claim(Share((), before.parts_of(claim)))
    return placement_of(new, held)


def claim_on(layout: Layout, placement: Placement, number: int) -> Use:
    share = placement.shares.get(_key_in(layout, placement, number))
    return IDLE if share is None else layout.templates[number].claim(share)


def _key_in(layout: Layout, placement: Placement, number: int) -> str:
    key = layout.keys[number]
    return key if key in placement.shares else layout.paths[number][1:]


def divide(
    layout: Layout, placement: Placement, vertices: Mapping[int, int]
) -> tuple[Placement, Placement]:
    """What is held of exactly these vertices, given as a set for each element; and the rest."""
    taken, kept = {}, placement.shares.copy()
    for number in sorted(vertices):
        key, template = _key_in(layout, placement, number), layout.templates[number]
        if key not in kept:
            continue
        claim = template.claim(kept[key])
        if (
            vertices[number] == template.subtrees[0]
            or not template.touched(claim) & ~vertices[number]
        ):
            taken[key] = kept.pop(key)
        elif part := template.within(claim, vertices[number]):
            taken[key], kept[key] = template.share(part), template.share(subtracted(claim, part))
    return Placement(taken), Placement(kept)


def split(
    layout: Layout, placement: Placement, paths: Iterable[str]
) -> tuple[Placement, Placement]:
    vertices: dict[int, int] = {}
    gone, not_held = {}, []
    for path in dict.fromkeys(paths):
        place = layout.locate(path)
        if place is None and path in placement.shares:
            gone[path] = placement.shares[path]
        elif place and (found := _held_beneath(layout, placement, *place)):
            for number, inner in found.items():
                vertices[number] = vertices.get(number, 0) | inner
        else:
            not_held.append(path)
    if not_held:
        named = some_of(not_held, _MOST_NAMED, lambda path: quoted(path, 200))
        raise Refusal("conflict", f"Nothing is held of {named}.", not_held=not_held)
    released, kept = divide(layout, placement, vertices)
    if not gone:
        return released, kept
    rest = {key: share for key, share in kept.shares.items() if key not in gone}
    return Placement({**released.shares, **gone}), Placement(rest)


def _held_beneath(layout: Layout, placement: Placement, number: int, inner: int) -> dict[int, int]:
    """What goes with one vertex. Its ancestors do too, or nobody else could reach it."""
    template = layout.templates[number]
    if inner:
        beneath = template.subtrees[inner]
        is_held = template.touched(claim_on(layout, placement, number)) & beneath
        found = {number: beneath | template.above(beneath)} if is_held else {}
    else:
        found = {
            element: layout.templates[element].subtrees[0]
            for element in range(layout.firsts[number], number + 1)
            if _key_in(layout, placement, element) in placement.shares
        }
    return found and found | dict.fromkeys(layout.ancestors(number), 1)


def missing(
    layout: Layout, placement: Placement, down: Container[int], faults: Mapping[int, int]
) -> tuple[Placement, Placement]:
    """`down` has the elements that are down, and `faults` the down vertices of others."""
    lost, kept = {}, {}
    for key, share in placement.shares.items():
        number = layout.find(key)
        if number is None or number in down:
            lost[key] = share
            continue
        template = layout.templates[number]
        claim = template.claim(share)
        left = template.within(claim, ~faults.get(number, 0))
        if loss := _loss(template, share, claim, left):
            lost[key] = loss
        if left:
            kept[key] = template.share(left) if loss else share
    return Placement(lost), Placement(kept)


def _loss(template: Template, share: Share, claim: Use, left: Use) -> Share | None:
    if share == (kept := template.share(left)):
        return None
    before = template.parts_of(claim) if share.parts is None else share.parts
    amounts, parts = _less(share.amounts, kept.amounts), _less(before, template.parts_of(left))
    counts = {(type_, model): count for type_, model, count in kept.models}
    models = ((t, model, count - counts.get((t, model), 0)) for t, model, count in share.models)
    lost_models = tuple(row for row in models if row[2] > 0 and row[0] in dict(amounts))
    devices = tuple(device for device in share.devices if f"/{device[0]}" in dict(parts))
    return Share(amounts, parts, lost_models, devices) if amounts or parts else None


def _less(pairs: AmountPairs, other: AmountPairs) -> AmountPairs:
    others = dict(other)
    return tuple((key, n - others.get(key, 0)) for key, n in pairs if n > others.get(key, 0))


def merge(layout: Layout, placements: Iterable[Placement]) -> Placement:
    shares: dict[str, Share] = {}
    for placement in placements:
        for key, share in placement.shares.items():
            if key in shares and (number := layout.find(key)) is not None:
                template = layout.templates[number]
                share = template.share(template.joined(map(template.claim, (shares[key], share))))
            shares[key] = share
    order = sorted(shares, key=lambda key: layout.by_key.get(key, len(layout.keys)))
    return Placement({key: shares[key] for key in order})
