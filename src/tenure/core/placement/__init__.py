"""Which hardware a shape gets, and when.

A `Graph` is the hardware, a `Shape` is what is asked for, and a `Placement` is what is given. A
`Calendar` knows what is held when. Times are integer seconds, and terms are half-open.
"""

from tenure.core.placement.calendar import Calendar
from tenure.core.placement.graph import Graph
from tenure.core.placement.groups import Device, NodeGroup
from tenure.core.placement.placement import Placement
from tenure.core.placement.policy import BEST_FIT, POLICIES, Policy
from tenure.core.placement.pools import Label, Pool
from tenure.core.placement.shape import Shape
from tenure.core.placement.timeline import FOREVER
from tenure.core.placement.vertex import Vertex

__all__ = [
    "BEST_FIT",
    "FOREVER",
    "POLICIES",
    "Calendar",
    "Device",
    "Graph",
    "Label",
    "NodeGroup",
    "Placement",
    "Policy",
    "Pool",
    "Shape",
    "Vertex",
]
