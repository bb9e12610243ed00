from pathlib import Path

from tests.cli.shell import words
from tests.formats.fabric_models import small_network, small_site
from tests.testbed import TESTBED

EXAMPLE = Path(__file__).parents[2] / "examples" / "slice.yaml"


def test_the_example_slice_is_granted_shown_extended_and_released(tenure):
    tenure.apply(TESTBED)
    create = f"slice create {EXAMPLE} --user ana --for 1h"
    assert "Dry run: this would be granted, for 8 SU." in tenure(f"{create} --dry-run")
    made = tenure.json(f"{create} --key k")
    assert tenure.json(f"{create} --key k")["id"] == made["id"]

    shown = "\n".join(words(tenure("slice show pair")))
    assert "server, client subnet 10.7.1.0/24, vlan 100" in shown
    assert "10.7.1.3/24" in shown
    assert "mac=02:00:00:00:02:02" in shown
    assert f"{made['id']} (its network lan)" in tenure(f"lease show {made['networks'][0]['id']}")

    assert tenure.json("slice extend pair --by 1h")["price"] == "16"
    assert [row["name"] for row in tenure.json("slice list")] == ["pair"]
    assert tenure.json("slice release pair")["state"] == "ended"
    assert "no open slices" in tenure("slice list")


def test_the_example_slice_fits_the_example_site(tenure):
    tenure(f"apply {EXAMPLE.parent}/handlers/site.yaml")
    create = f"slice create {EXAMPLE} --cluster testbed --allocation experiments --user ana"
    assert tenure.json(create)["state"] == "starting"


def test_a_mistake_in_a_slice_file_is_placed(shell):
    Path("slice.yaml").write_text("machines: [{name: a, cpu: 2}]")
    error = shell.error("slice create slice.yaml", 2)
    assert error["message"] == "slice.yaml: machines[0]: Unknown key 'cpu'. Did you mean 'cpus'?"


def test_fabrics_models_are_imported_and_their_devices_and_labels_leased(shell):
    shell("init")
    shell.apply(TESTBED)
    Path("site.graphml").write_text(str(small_site()))
    Path("network.graphml").write_text(str(small_network()))
    assert shell.json("cluster import east site.graphml")["components"]["sharednic"] == 2
    assert "pool lab 1 vlan in 1000" in words(shell("cluster import east network.graphml"))
    again = shell.json("cluster import east site.graphml")
    assert (again["nodes"], len(again["pools"]), again["lost"], again["gained"]) == (2, 5, [], [])

    lease = shell.json(
        "lease create --user ana --cluster east --for 1h --disk 10GiB --component 'gpu:Tesla T4=1' "
        "--device sharednic:vlan=2001 --label vlan:lab"
    )
    assert [device["name"] for device in lease["devices"]] == ["gpu-1", "slot7/0000:e2:00.3"]
    assert "labels vlan 1000 (lab)" in words(shell(f"lease show {lease['id']}"))
    assert shell.apply(shell("export"))["changes"] == []
