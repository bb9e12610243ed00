"""What a cluster's nodes have, for someone who is choosing a size."""

from collections import Counter, defaultdict

from tenure.authority import records
from tenure.authority.clusters.graphs import graph_of
from tenure.authority.handlers import handler
from tenure.authority.reading import Reading
from tenure.contract import clusters as contract
from tenure.contract.operation import Page
from tenure.core import hostlist
from tenure.core.amounts import all_in_units
from tenure.core.placement import Graph, bits
from tenure.core.placement.placement import Share
from tenure.store.tables import clusters


@handler
def list_node_kinds(tx: Reading, request: contract.ListNodeKinds) -> Page[contract.NodeKind]:
    graph = graph_of(tx, records.find(tx, clusters, request.cluster).id)
    by_template = defaultdict(list)
    for number in bits.members(graph.layout.nodes):
        by_template[graph.layout.templates[number]].append(number)
    # Templates also differ in what nobody asks for by size, such as a device's address.
    kinds: dict[Share, list[int]] = defaultdict(list)
    for template, numbers in by_template.items():
        whole = template.share(template.whole)
        kinds[Share(whole.amounts, None, whole.models)] += numbers
    first = int(request.after or 0)
    end = first + request.limit
    return Page[contract.NodeKind](
        items=[_present(graph, *kind) for kind in list(kinds.items())[first:end]],
        next=str(end) if end < len(kinds) else None,
    )


def _present(graph: Graph, each: Share, numbers: list[int]) -> contract.NodeKind:
    layout, models = graph.layout, defaultdict[str, dict[str, int]](dict)
    for type_, model, count in each.models:
        models[type_][model] = count
    features = Counter(name for n in numbers for name, _ in layout.vertices[n].properties)
    return contract.NodeKind(
        nodes=hostlist.compress([layout.keys[number] for number in sorted(numbers)]),
        size=len(numbers),
        amounts=all_in_units(dict(each.amounts)),
        models=models,
        features=sorted(name for name, count in features.items() if count == len(numbers)),
    )
