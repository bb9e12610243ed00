"""Small models as FABRIC writes them in GraphML."""

import json
from xml.sax.saxutils import escape

ATTRIBUTES = ("Labels", "Class", "Name", "Type", "Model", "Site", "Capacities")


class Model:
    def __init__(self):
        self._nodes, self._edges = [], []

    def add(self, parent, class_, type_, name, **more):
        values = {"Class": class_, "Type": type_, "Name": name}
        values |= {k: v if isinstance(v, str) else json.dumps(v) for k, v in more.items()}
        data = (f'<data key="d{ATTRIBUTES.index(k)}">{escape(v)}</data>' for k, v in values.items())
        self._nodes.append(f'<node id="{(id_ := len(self._nodes) + 1)}">{"".join(data)}</node>')
        if parent:
            ends = (parent, id_) if id_ % 2 else (id_, parent)
            self._edges.append('<edge source="{}" target="{}"/>'.format(*ends))
        return id_

    def worker(self, name, **capacities):
        capacities = {"core": 16, "cpu": 2, "ram": 64, "disk": 500} | capacities
        return self.add(None, "NetworkNode", "Server", name, Capacities=capacities)

    def card(self, worker, type_, name, *ports, model="", **labels):
        card = self.add(worker, "Component", type_, name, Model=model, Labels=labels)
        self.service(card, "OVS", *ports)

    def service(self, parent, type_, *ports, **labels):
        service = self.add(parent, "NetworkService", type_, f"{type_}-ns", Labels=labels)
        for number, port in enumerate(ports):
            self.add(service, "ConnectionPoint", "Port", f"p{number}", Labels=port)

    def __str__(self):
        keys = (f'<key id="d{n}" for="node" attr.name="{a}"/>' for n, a in enumerate(ATTRIBUTES))
        return "\n".join(
            [
                '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
                *keys,
                '<graph edgedefault="undirected">',
                *self._nodes,
                *self._edges,
                "</graph></graphml>",
            ]
        )


def small_site():
    model = Model()
    one, two = model.worker("w1.example.net"), model.worker("w2.example.net", disk=100)
    model.card(one, "GPU", "w1.example.net-gpu-1", model="Tesla T4", bdf="0000:25:00.0", numa="2")
    model.add(one, "Component", "NVME", "w1.example.net-nvme-1", Capacities={"disk": 1000})
    ports = [{"mac": "02:00:00:00:00:01"}, {"mac": "02:00:00:00:00:02", "vlan_range": "1-4096"}]
    addresses = ["0000:41:00.0", "0000:41:00.1"]
    model.card(two, "SmartNIC", "w2.example.net-slot3", *ports, bdf=addresses, numa=["1", "1"])
    for number, worker in enumerate((one, two), 1):
        functions = {
            "bdf": ["0000:e2:00.3", "0000:e2:00.2"],
            "mac": [f"02:00:00:00:0{number}:03", f"02:00:00:00:0{number}:02"],
            "vlan": ["2001", "2000"],
        }
        model.card(worker, "SharedNIC", f"w{number}.example.net-slot7", functions, model="CX6")
    model.add(None, "NetworkNode", "NAS", "storage", Capacities={"disk": 336000})
    return model


def small_network():
    model = Model()
    switch = model.add(None, "NetworkNode", "Switch", "data-sw", Site="EAST")
    model.service(switch, "FABNetv6Ext", ipv6_subnet="2001:db8::/48")
    model.service(switch, "FABNetv6", ipv6_subnet="2001:db8::/48")
    model.service(switch, "FABNetv4", ipv4_subnet="10.128.0.0/17")
    model.service(switch, "FABNetv4Ext", ipv4_subnet="192.0.2.0/28")
    model.service(switch, "MPLS", {"vlan_range": "1-4096"})
    for name, port in (("campus", {"vlan_range": ["0-9", "4000-4096"]}), ("lab", {"vlan": "1000"})):
        model.service(model.add(None, "NetworkNode", "Facility", name), "VLAN", port)
    return model
