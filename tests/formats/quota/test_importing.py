import pytest

from tenure.core.refusal import Refusal
from tenure.formats.documents import dump_yaml, load_yaml
from tenure.formats.quota.importing import read_trees
from tenure.formats.quota.trees import read_tree, walk, write_tree

YUNIKORN = """
partitions:
  - name: Main
    preemption: {enabled: false}
    limits:
      - {limit: each, users: ["*"], maxresources: {vcore: 500m}, maxapplications: 3}
      - {limit: lab, groups: [lab], maxresources: {memory: 2G}}
    queues:
      - name: earth
        submitacl: "*"
        resources: {guaranteed: {vcore: 4, memory: 1Gi}, max: {nvidia.com/gpu: 2}}
        properties: {preemption.policy: fence, priority.offset: "-5", priority.policy: fence}
        queues: [{name: test}]
      - name: life
        maxapplications: 7
        queues: [{name: test}]
"""


def subtree(parent, *children):
    spec = {"parent": parent, "children": list(children)}
    return {
        "kind": "QuotaSubtree",
        "metadata": {"name": "s", "labels": {"tree": "t"}},
        "spec": spec,
    }


def child(name, cpu, **quotas):
    return {"name": name, "quotas": {"requests": {"cpu": cpu}, **quotas}}


def kueue(kind, name, flavors=None, **spec):
    groups = [{"flavors": [{"name": f, "resources": [r]} for f, r in (flavors or {}).items()]}]
    return {"kind": kind, "metadata": {"name": name}, "spec": {"resourceGroups": groups, **spec}}


def cpus(nominal, **limits):
    return {"plain": {"name": "cpu", "nominalQuota": nominal, **limits}}


@pytest.fixture
def imported(tmp_path):
    """Each document is a file. It gives nodes by `tree/name`, and all the warnings as one text."""

    def read(*documents):
        paths = [tmp_path / f"{number}.yaml" for number in range(len(documents))]
        for path, document in zip(paths, documents, strict=True):
            path.write_text(dump_yaml(document))
        trees, warnings = read_trees(paths)
        nodes = {f"{t}/{node['name']}": node for t, root in trees.items() for node, _ in walk(root)}
        return nodes, "\n".join(warnings)

    return read


def test_mcad_roots_and_hard_limits_are_ceilings(imported):
    children = subtree("all", child("soft", "1500m"), child("hard", 1, hardLimit=True))
    nodes, _ = imported(children, subtree(None, child("all", 4)))
    assert nodes["t/all"]["max"] == {"cpu": 4}
    assert nodes["t/soft"] == {"name": "soft", "guaranteed": {"cpu": "1.5"}}
    assert nodes["t/hard"]["max"] == {"cpu": 1}


def test_dangling_nodes_are_reported_and_left_out(imported):
    cycle = (subtree("b", child("a", 1)), subtree("a", child("b", 1)))
    nodes, warnings = imported(
        subtree(None, child("all", 4)), subtree("gone", child("c", 1)), *cycle
    )
    assert list(nodes) == ["t/all"]
    assert "c: The parent gone is missing" in warnings
    assert "a: The parent b is in a cycle" in warnings


def test_yunikorn_queues_limits_and_properties(imported):
    nodes, warnings = imported(load_yaml(YUNIKORN))
    root, earth = nodes["main/root"], nodes["main/earth"]
    assert (root["preempt"], root["user_max"]) == ([], {"*": {"cpu": "0.5", "leases": 3}})
    assert (earth["guaranteed"], earth["max"]) == ({"cpu": 4, "memory": "1GiB"}, {"gpu": 2})
    assert (earth["fence"], earth["priority_offset"]) == (True, -5)
    assert nodes["main/life"]["max"] == {"leases": 7}
    assert nodes["main-groups/lab"]["max"] == {"memory": "2GB"}
    assert {"main/root.earth.test", "main/root.life.test"} <= nodes.keys()
    assert "main/root.earth: `submitacl` has no equivalent" in warnings
    assert "`properties.priority.policy` has no equivalent" in warnings


def test_yunikorn_in_a_config_map_in_a_list_reads_the_same(imported):
    wrapped = {"kind": "List", "items": [{"kind": "ConfigMap", "data": {"queues.yaml": YUNIKORN}}]}
    assert imported(wrapped) == imported(load_yaml(YUNIKORN))


def test_kueue_cohorts_add_up_their_queues(imported):
    preemption = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerOrNewerEqualPriority"}
    limited = cpus(4, borrowingLimit=2, lendingLimit=1)
    nodes, warnings = imported(
        kueue("ClusterQueue", "a", limited, cohortName="lab", preemption=preemption),
        kueue("ClusterQueue", "b", cpus(3), cohort="lab", queueingStrategy="StrictFIFO"),
        kueue("Cohort", "lab", cpus(1), parentName="org"),
    )
    assert nodes["org/org"]["max"] == nodes["org/lab"]["guaranteed"] == {"cpu": 8}
    assert (nodes["org/a"]["max"], nodes["org/a"]["lend"]) == ({"cpu": 6}, {"cpu": 1})
    assert nodes["org/a"]["preempt"] == ["reclaim", "priority"]
    assert (nodes["org/b"]["preempt"], nodes["org/b"]["patience"]) == ([], "0s")
    assert "Set `patience`" in warnings
    assert "org: No Cohort of this name was given" in warnings


def test_kueue_flavors_and_weights(imported):
    flavors = {
        f: {"name": "nvidia.com/gpu", "nominalQuota": n} for f, n in (("A100", 2), ("t4", 4))
    }
    policy = {"reclaimWithinCohort": "Any", "borrowWithinCohort": {"policy": "LowerPriority"}}
    sharing = {"fairSharing": {"weight": "500m"}, "preemption": policy}
    nodes, _ = imported(kueue("ClusterQueue", "a", flavors, cohortName="org", **sharing))
    assert nodes["org/org"]["max"] == {"gpu": 6, "gpu:a100": 2, "gpu:t4": 4}
    assert (nodes["org/a"]["weight"], nodes["org/a"]["preempt"]) == (0.5, ["reclaim", "fair"])
    assert nodes["org/org"]["fair_order"]


@pytest.mark.parametrize(
    ("documents", "complaint"),
    [
        ([{"kind": "Pod"}], "holds no QuotaSubtree"),
        ([["a", "list"]], "Expected keys and values"),
        ([subtree(None, child("all", "4 cores"))], "requests.cpu: '4 cores' is not a quantity"),
        ([subtree(None, child("all", -1))], "not a quantity"),
        ([subtree(None, child("all", "1e99"))], "too large"),
        ([subtree(None, child("a", 1), child("b", 1))], "two roots"),
        ([subtree("gone", child("a", 1))], "no whole tree"),
        ([subtree(f"n{n - 1}" if n else None, child(f"n{n}", 1)) for n in range(40)], "32 levels"),
        ([kueue("ClusterQueue", "a", queueingStrategy="LIFO")], "ClusterQueue a: spec.queueing"),
        ([load_yaml(YUNIKORN)] * 2, "the tree 'main' twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(imported, documents, complaint):
    with pytest.raises(Refusal, match=complaint):
        imported(*documents)


def test_settings_that_are_zero_or_empty_survive_being_written_and_read():
    stored = {"name": "a", "weight": 0, "preempt": [], "patience": 0, "lend": {"cpu": 0}}
    assert read_tree(write_tree(stored), "quota") == stored
