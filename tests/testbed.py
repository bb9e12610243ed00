"""A cluster of two workers with labelled devices, and pools. It is named as the small site's is."""

from tenure.contract.slices import CreateSlice

TESTBED = """
clusters:
  - name: hpc
    nodes:
      - names: w1
        cpus: 8
        memory: 32GiB
        disk: 100GiB
        devices:
          - {type: gpu, model: T4, labels: {pci: "0000:25:00.0"}}
          - {type: gpu, model: T4, labels: {pci: "0000:81:00.0"}}
          - type: sharednic
            model: CX6
            functions:
              - {pci: "0000:e2:00.2", mac: "02:00:00:00:01:02", vlan: 2000}
              - {pci: "0000:e2:00.3", mac: "02:00:00:00:01:03", vlan: 2001}
              - {pci: "0000:e2:00.4", mac: "02:00:00:00:01:0A", vlan: 2002}
      - names: w2
        cpus: 8
        memory: 32GiB
        disk: 100GiB
        devices:
          - {type: smartnic, name: slot3, labels: {pci: ["0000:41:00.0", "0000:41:00.1"]}}
          - type: sharednic
            model: CX6
            functions:
              - {pci: "0000:e2:00.2", mac: "02:00:00:00:02:02", vlan: 2000}
    pools:
      - {name: tags, type: vlan, range: 100-101}
      - {name: private, type: subnet, range: 10.7.0.0/16, reserved: [10.7.0.0/24]}
      - {name: public, type: address, range: 192.0.2.0/29}
    resources:
      - {name: cpu, type: cpu, rate: 1}
      - {name: vlan, type: vlan, rate: 2}
users: [ana, ben, cho]
projects:
  - name: ocean
    pi: ana
    allocations:
      - {name: tides, service_units: 1000, grants: {hpc/cpu: {}, hpc/vlan: {}}, members: [ana, ben]}
  - name: cells
    pi: cho
    allocations:
      - {name: yeast, service_units: 5, grants: {hpc/cpu: {}, hpc/vlan: {}}, members: [cho]}
"""


def machine(name, **fields):
    return {"name": name, "cpus": 2, **fields}


def pair(**fields):
    """A request for ana's two machines and a network, for an hour. It costs 6 SU."""
    return CreateSlice.parse(
        {
            "user": "ana",
            "duration": "1h",
            "machines": [machine("a"), machine("b")],
            "networks": [{"name": "lan", "machines": ["a", "b"], "labels": ["subnet", "vlan"]}],
            **fields,
        }
    )
