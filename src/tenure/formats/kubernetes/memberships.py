"""The ways in which a pod names its gang."""

import re
from functools import lru_cache
from typing import Annotated

import msgspec

from tenure.core.amounts import PODS
from tenure.core.gangs.scene import APP_WRAPPER
from tenure.core.gangs.world import DEFAULT_TIMEOUT, Declaration, Membership, Role
from tenure.core.refusal import invalid, quoted
from tenure.core.times import DAY
from tenure.formats.kubernetes import specs
from tenure.formats.kubernetes.objects import Metadata
from tenure.formats.kubernetes.quantities import Quantities, amounts_of, tally_of
from tenure.formats.places import located

MAX_MEMBERS = 10_000
MAX_TIMEOUT = DAY
POD_GROUP, JOB, PYTORCH_JOB, RAY_CLUSTER = "PodGroup", "Job", "PyTorchJob", "RayCluster"
RAY_HEAD = "(head)"

_LONGEST_NAME = 253
_YUNIKORN = "yunikorn.apache.org/"
_TASK_GROUPS = f"{_YUNIKORN}task-groups"
_PARAMETERS = f"{_YUNIKORN}schedulingPolicyParameters"
_KUEUE_COUNT = "kueue.x-k8s.io/pod-group-total-count"
_POD_GROUP_LABELS = ("scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io")
_APP_WRAPPER_LABELS = ("workload.codeflare.dev/appwrapper", "appwrapper.mcad.ibm.com")
_OWNERS = {("batch", JOB), ("kubeflow.org", PYTORCH_JOB), ("ray.io", RAY_CLUSTER)}


class _TaskGroup(specs.Spec, frozen=True, kw_only=True):
    name: str
    min_member: Annotated[int, msgspec.Meta(ge=0)]
    min_resource: Quantities


def membership_of(pod: Metadata) -> Membership | None:
    if not (pod.labels or pod.annotations or pod.owner_references):
        return None
    stated = list(filter(None, (_in_task_group(pod), _in_pod_group(pod), _in_kueue_group(pod))))
    if len(stated) > 1:
        kinds = " and of ".join(f"{each.kind} {each.name}" for each in stated)
        raise invalid(f"It says that it is a member of {kinds}. Keep one of them.")
    if stated:
        return stated[0]
    if name := _first(pod.labels, _APP_WRAPPER_LABELS):
        return Membership(APP_WRAPPER, name)
    return _by_owner(pod)


def checked_size(count: int) -> int:
    if not 0 <= count <= MAX_MEMBERS:
        raise invalid(f"A gang has at most {MAX_MEMBERS:,} pods, and this one has {count:,}.")
    return count


def whole_number(text: str, most: int) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()) or not 0 < int(text) <= most:
        raise invalid(f"{quoted(text)} is not a whole number from 1 to {most:,}.")
    return int(text)


def _in_task_group(pod: Metadata) -> Membership | None:
    if not (role := pod.annotations.get(f"{_YUNIKORN}task-group-name")):
        return None
    controller = pod.controller
    application = (
        pod.labels.get(f"{_YUNIKORN}app-id")
        or pod.annotations.get(f"{_YUNIKORN}app-id")
        or _first(pod.labels, ("applicationId", "spark-app-selector"))
        or (controller.name if controller else "(unnamed)")
    )
    declaration = Declaration()
    if (groups := pod.annotations.get(_TASK_GROUPS)) is not None:
        declaration = _task_groups(groups, pod.annotations.get(_PARAMETERS, ""))
        if role not in (declared.name for declared in declaration.roles):
            raise invalid(f"{_TASK_GROUPS} has no group {quoted(role)}.")
    return Membership("application", _name(application), _name(role), declaration=declaration)


@lru_cache(maxsize=256)
def _task_groups(text: str, parameters: str) -> Declaration:
    with located(_TASK_GROUPS):
        try:
            groups = msgspec.json.decode(text, type=list[_TaskGroup])
        except (msgspec.DecodeError, RecursionError) as error:
            raise invalid(f"{error}.") from None
        if len({group.name for group in groups}) < len(groups):
            raise invalid("Two groups have the same name.")
        checked_size(sum(group.min_member for group in groups))
        roles = tuple(map(_role, groups))
    with located(_PARAMETERS):
        settings = dict(word.partition("=")[::2] for word in parameters.split())
        style = settings.get("gangSchedulingStyle", "Soft")
        if style.lower() not in ("soft", "hard"):
            raise invalid(f"gangSchedulingStyle is Soft or Hard, not {quoted(style)}.")
        timeout = settings.get("placeholderTimeoutInSeconds", "0")
        # To YuniKorn, 0 means the default.
        seconds = DEFAULT_TIMEOUT if timeout == "0" else whole_number(timeout, MAX_TIMEOUT)
    return Declaration(roles, seconds, is_soft=style.lower() == "soft", starts_by_role=True)


def _role(group: _TaskGroup) -> Role:
    request = amounts_of({_name(key): n for key, n in group.min_resource.items()}) | {PODS: 1}
    needs = specs.needs_of(group, request)
    return Role(_name(group.name), group.min_member, tally_of(request), needs)


def _name(text: str) -> str:
    """Kubernetes does not check an annotation, and this will be stored and shown to others."""
    if not (0 < len(text) <= _LONGEST_NAME and text.isprintable()):
        raise invalid(f"{quoted(text)} is not a name of 1 to {_LONGEST_NAME} printable characters.")
    return text


def _in_pod_group(pod: Metadata) -> Membership | None:
    name = _first(pod.labels, _POD_GROUP_LABELS)
    return Membership(POD_GROUP, name) if name else None


def _in_kueue_group(pod: Metadata) -> Membership | None:
    if not (name := pod.labels.get("kueue.x-k8s.io/pod-group-name")):
        return None
    with located(_KUEUE_COUNT):
        count = whole_number(pod.annotations.get(_KUEUE_COUNT, ""), MAX_MEMBERS)
    return Membership("pod group", name, declaration=Declaration((Role("", count),)))


def _by_owner(pod: Metadata) -> Membership | None:
    owner = pod.controller
    if not owner or (owner.api_version.partition("/")[0], owner.kind) not in _OWNERS:
        return None
    role = ""
    if owner.kind == PYTORCH_JOB:
        role = pod.labels.get("training.kubeflow.org/replica-type", "").lower()
    elif owner.kind == RAY_CLUSTER:
        is_head = pod.labels.get("ray.io/node-type") == "head"
        role = RAY_HEAD if is_head else pod.labels.get("ray.io/group", "")
    return Membership(owner.kind, owner.name, role, owner.uid)


def _first(labels: dict[str, str], keys: tuple[str, ...]) -> str | None:
    return next(filter(None, map(labels.get, keys)), None)
