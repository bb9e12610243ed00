from tenure.contract.clusters import ListNodeKinds

CLUSTER = """
clusters:
  - name: mixed
    nodes:
      - {names: "a[1-2]", cpus: 8, gpus: {a100: 4}, features: [fast, new]}
      - {names: "b[1-3]", cpus: 8, gpus: {h100: 4}}
      - {names: a3, cpus: 8, gpus: {a100: 4}, features: [fast]}
"""


def test_nodes_of_the_same_sizes_and_models_are_one_kind(site):
    site.apply(CLUSTER)
    kinds = site.all(ListNodeKinds(cluster="mixed", limit=1), by="ben")
    assert [(kind.nodes, kind.size, kind.models, kind.features) for kind in kinds] == [
        ("a[1-3]", 3, {"gpu": {"a100": 4}}, ["fast"]),
        ("b[1-3]", 3, {"gpu": {"h100": 4}}, []),
    ]
    assert kinds[0].amounts == {"cpu": 8, "gpu": 4}
