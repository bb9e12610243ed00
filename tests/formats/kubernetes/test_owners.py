import json

from tenure.formats.kubernetes.owners import AppWrapper, Job, PyTorchJob, RayCluster, read_owner


def owner(kind, spec, status=None, **metadata):
    document = {"metadata": {"uid": "u", **metadata}, "spec": spec, "status": status}
    return read_owner(kind, json.dumps(document).encode())


def counts(*arguments, **metadata):
    return {role.name: role.count for role in owner(*arguments, **metadata).declaration.roles}


def test_a_job_wants_as_many_pods_as_it_may_run_and_has_left_to_do():
    spec = {"parallelism": 4, "completions": 10}
    assert counts(Job, spec) == {"": 4}
    assert counts(Job, spec, {"succeeded": 7}) == {"": 3}
    assert counts(Job, spec, annotations={"kueue.x-k8s.io/job-min-parallelism": "2"}) == {"": 2}


def test_an_indexed_job_does_not_wait_for_the_indexes_that_it_has_given_up():
    status = {"succeeded": 5, "failedIndexes": "1,3-5"}
    assert counts(Job, {"parallelism": 4, "completions": 10}, status) == {"": 1}


def test_an_app_wrapper_need_not_declare_the_pod_sets_that_its_controller_infers():
    spec = {"components": [{"podSets": [{}]}, {"template": {}}, {"template": {}}]}
    inferred = [{"podSets": [{}]}, {"podSets": [{"replicas": 3}]}, {"podSets": None}]
    assert counts(AppWrapper, spec, {"componentStatus": inferred}) == {"": 4}


def test_a_job_that_is_suspended_or_has_failed_wants_none():
    assert counts(Job, {"suspend": True}) == {"": 0}
    assert counts(Job, {}, {"conditions": [{"type": "Failed", "status": "True"}]}) == {"": 0}


def test_mcads_app_wrapper_counts_its_items_unless_it_states_a_minimum():
    items = {
        "resources": {"GenericItems": [{"custompodresources": [{"replicas": 1}, {"replicas": 3}]}]}
    }
    assert counts(AppWrapper, items) == {"": 4}
    assert counts(AppWrapper, items | {"schedulingSpec": {"minAvailable": 2}}) == {"": 2}


def test_an_elastic_pytorch_job_starts_with_its_fewest_workers_sized_by_their_limits():
    template = {"spec": {"containers": [{"resources": {"limits": {"nvidia.com/gpu": 2}}}]}}
    spec = {"pytorchReplicaSpecs": {"Worker": {"replicas": 8, "template": template}}}
    (role,) = owner(PyTorchJob, spec | {"elasticPolicy": {"minReplicas": 3}}).declaration.roles
    assert (role.name, role.count, dict(role.amounts)["gpu"]) == ("worker", 3, 2)


def test_a_ray_cluster_that_scales_itself_starts_with_its_minimum_on_every_host():
    spec = {
        "workerGroupSpecs": [{"groupName": "g", "replicas": 5, "minReplicas": 1, "numOfHosts": 2}]
    }
    assert counts(RayCluster, spec)["g"] == 10
    assert counts(RayCluster, spec | {"enableInTreeAutoscaling": True})["g"] == 2


def test_an_owner_that_cannot_be_read_names_the_field():
    problem = owner(RayCluster, {"workerGroupSpecs": [{"replicas": "many"}]}).problem
    assert "$.spec.workerGroupSpecs[0].replicas" in problem
