import pytest

from tenure.core.placement import Calendar
from tenure.core.refusal import Refusal
from tenure.formats import hwloc
from tests.core.placement.machines import whole

XML = """\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" cpuset="0x3">
    <info name="HostName" value="gpu07"/>
    <object type="Package" os_index="8" cpuset="0x3">
      <object type="NUMANode" cpuset="0x3"/>
      <object type="L3Cache" cpuset="0x3" depth="3" cache_size="1048576" cache_type="0">
        <object type="Core" os_index="4" cpuset="0x1"><object type="PU" cpuset="0x1"/></object>
        <object type="Core" os_index="9" cpuset="0x2"><object type="PU" cpuset="0x2"/></object>
      </object>
      <object type="Bridge">
        <object type="OSDev" name="eth0" osdev_type="2"/>
        <object type="OSDev" name="nvme0n1" osdev_type="0">
          <info name="Size" value="1562813784"/>
        </object>
        <object type="OSDev" name="cuda2" osdev_type="5"/>
        <object type="OSDev" name="opencl0d2" osdev_type="5"/>
      </object>
    </object>
  </object>
</topology>
"""


def sizes(graph):
    held = graph.resources_of(Calendar(graph).ideal(whole(1)))
    return {path.removeprefix("/cluster0/gpu07"): size for path, size in held.items()}


def test_objects_are_numbered_by_position_and_gpus_by_name():
    inside = ["numanode0", "core0", "core0/pu0", "core1", "core1/pu1", "gpu2"]
    expected = dict.fromkeys(["", "/socket0", *(f"/socket0/{path}" for path in inside)], 1)
    assert sizes(hwloc.read_graph(XML)) == expected | {"/socket0/storage1": 1562}


def test_an_allowlist_lifts_children_to_what_is_kept():
    graph = hwloc.read_graph(XML, ["node", "core", "gpu"])
    assert list(sizes(graph)) == ["", "/core0", "/core1", "/gpu2"]


def test_a_misspelt_type_in_the_allowlist_is_refused():
    with pytest.raises(Refusal, match="Did you mean 'core'"):
        hwloc.read_graph(XML, ["node", "cores"])


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "other.xml"'])
def test_entities_are_refused(entity):
    with pytest.raises(Refusal, match="declares an entity"):
        hwloc.read_graph(XML.replace('SYSTEM "hwloc2.dtd"', f"[<!ENTITY a {entity}>]"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (XML[:400], "not valid XML.*line"),
        (XML.replace("HostName", "Other"), "HostName"),
        (XML.replace("1562813784", "big"), "'big' for Size"),
        ("<object>" * 1000, "over 64 deep"),
    ],
    ids=["cut short", "no host", "bad size", "deep"],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(Refusal, match=complaint):
        hwloc.read_graph(text)
