import json
from fractions import Fraction

import pytest

from tenure.core.amounts import GIB
from tenure.core.gangs.selectors import Port
from tenure.core.refusal import Refusal
from tenure.formats.kubernetes.pods import read_pod
from tenure.formats.kubernetes.quantities import parse_quantity

GROUPS = "yunikorn.apache.org/task-groups"
PARAMETERS = "yunikorn.apache.org/schedulingPolicyParameters"


def cpus(count, **fields):
    return {"name": "main", "resources": {"requests": {"cpu": str(count)}}, **fields}


def sidecar(count, **fields):
    return cpus(count, restartPolicy="Always", **fields)


def pod(labels=None, annotations=None, status=None, **spec):
    metadata = {
        "name": "p",
        "namespace": "ns",
        "labels": labels or {},
        "annotations": annotations or {},
    }
    return read_pod(
        json.dumps({"metadata": metadata, "spec": spec, "status": status or {}}).encode()
    )


def millicores(**spec):
    return dict(pod(**spec).amounts)["cpu"]


def in_task_group(groups, parameters=""):
    annotations = {
        "yunikorn.apache.org/task-group-name": "w",
        GROUPS: groups,
        PARAMETERS: parameters,
    }
    return pod({"spark-app-selector": "spark-1"}, annotations)


def test_quantities_are_exact_in_every_spelling_that_the_server_returns():
    assert [parse_quantity(text) for text in ("5.", "+1", "1E3", "1E")] == [5, 1, 1000, 10**18]
    assert parse_quantity("1200e-3") == parse_quantity("1200000u") == Fraction(6, 5)
    assert parse_quantity("102400m") == parse_quantity("0.1Ki")


@pytest.mark.parametrize("text", ["1K", "1GB", "-1", "", "1e999", "\u0661"])
def test_what_kubernetes_refuses_is_no_quantity(text):
    with pytest.raises(Refusal, match="is not a quantity"):
        parse_quantity(text)


def test_the_largest_init_container_counts_if_it_outweighs_the_rest():
    assert millicores(containers=[cpus(1), cpus(2)], initContainers=[cpus(5), cpus(4)]) == 5000


def test_a_sidecar_runs_beside_the_containers_and_only_later_init_containers():
    assert millicores(containers=[cpus(2)], initContainers=[sidecar(1), cpus(5)]) == 6000
    assert millicores(containers=[cpus(2)], initContainers=[cpus(5), sidecar(1)]) == 5000
    assert millicores(containers=[cpus(2)], initContainers=[sidecar(1)]) == 3000


def test_a_pod_level_request_overrides_its_containers_and_overhead_is_added():
    whole = {"requests": {"cpu": "4"}}
    assert millicores(containers=[cpus(1)], resources=whole, overhead={"cpu": "250m"}) == 4250


def test_while_a_container_is_resized_its_larger_size_counts_unless_that_is_infeasible():
    status = {"containerStatuses": [cpus(3)]}
    infeasible = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}
    assert millicores(containers=[cpus(1)], status=status) == 3000
    assert millicores(containers=[cpus(8)], status=status) == 8000
    assert millicores(containers=[cpus(8)], status=status | infeasible) == 3000


def test_a_pod_takes_a_place_on_its_node_even_if_it_asks_for_nothing():
    assert pod(containers=[{"name": "main"}]).amounts == (("pods", 1),)


def test_resources_become_tenures_types_and_a_gpus_maker_is_remembered():
    asked = {"amd.com/gpu": "2", "ephemeral-storage": "1Gi", "rdma/hca": "1", "memory": "1500m"}
    read = pod(containers=[{"resources": {"requests": asked}}])
    assert dict(read.amounts) == {"gpu": 2, "disk": GIB, "rdma/hca": 1, "memory": 2, "pods": 1}
    assert read.needs.gpu_names == ("amd.com/gpu",)


def test_an_absurd_request_is_more_than_any_node_and_within_what_a_ledger_holds():
    assert millicores(containers=[cpus("1e30")]) == 10**9


def test_host_ports_of_sidecars_count_and_those_of_other_init_containers_do_not():
    inits = [
        sidecar(1, ports=[{"hostPort": 1, "hostIP": "10.0.0.1"}]),
        cpus(1, ports=[{"hostPort": 2}]),
    ]
    read = pod(initContainers=inits, containers=[cpus(1, ports=[{"containerPort": 3}])])
    assert read.ports == (Port("TCP/1", "10.0.0.1"),)


def test_task_groups_are_soft_for_fifteen_minutes_unless_they_say_otherwise():
    groups = '[{"name": "w", "minMember": 2, "minResource": {"cpu": 2, "memory": "1Gi"}}]'
    usual = in_task_group(groups).membership.declaration
    strict = in_task_group(groups, "placeholderTimeoutInSeconds=60 gangSchedulingStyle=Hard")
    assert (usual.is_soft, usual.timeout) == (True, 900)
    assert (strict.membership.declaration.is_soft, strict.membership.declaration.timeout) == (
        False,
        60,
    )
    assert dict(usual.roles[0].amounts) == {"cpu": 2000, "memory": GIB, "pods": 1}


def test_a_declaration_that_makes_no_sense_is_a_problem_of_that_pod_alone():
    def group(count=1, cpu="1", name="w"):
        return json.dumps([{"name": name, "minMember": count, "minResource": {"cpu": cpu}}])

    assert "at most 10,000 pods" in in_task_group(group(count=10**9)).problem
    assert "'lots' is not a quantity" in in_task_group(group(cpu="lots")).problem
    assert "has no group 'w'" in in_task_group(group(name="other")).problem
    assert "is not a name" in in_task_group(group(name="w\x1b[2J")).problem
    assert "Soft or Hard" in in_task_group(group(), "gangSchedulingStyle=firm").problem
    assert "from 1 to 86,400" in in_task_group(group(), "placeholderTimeoutInSeconds=-5").problem
    assert GROUPS in in_task_group('[{"x": ' + "[" * 100_000).problem
    assert "pod-group-total-count" in pod({"kueue.x-k8s.io/pod-group-name": "g"}).problem


def test_a_pod_may_not_name_two_gangs():
    labels = {"kueue.x-k8s.io/pod-group-name": "a", "scheduling.x-k8s.io/pod-group": "b"}
    problem = pod(labels, {"kueue.x-k8s.io/pod-group-total-count": "2"}).problem
    assert "member of PodGroup b and of pod group a" in problem
