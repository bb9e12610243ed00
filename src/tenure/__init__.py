"""One authority on who may use which compute, how much, and until when.

The names here are all of the Python that is on offer: the client, its errors, and every operation
and reply. They load on first use, so that importing any part of Tenure costs nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenure.client import Client as Client
    from tenure.contract.allocations import AddAllocation as AddAllocation
    from tenure.contract.allocations import AddGrant as AddGrant
    from tenure.contract.allocations import Allocation as Allocation
    from tenure.contract.allocations import AllocationDetail as AllocationDetail
    from tenure.contract.allocations import ChangeAllocation as ChangeAllocation
    from tenure.contract.allocations import ChangeGrant as ChangeGrant
    from tenure.contract.allocations import Grant as Grant
    from tenure.contract.allocations import ListAllocations as ListAllocations
    from tenure.contract.allocations import ListGrants as ListGrants
    from tenure.contract.allocations import RemoveAllocation as RemoveAllocation
    from tenure.contract.allocations import RemoveGrant as RemoveGrant
    from tenure.contract.allocations import ShowAllocation as ShowAllocation
    from tenure.contract.allocations import ShowGrant as ShowGrant
    from tenure.contract.clusters import AddCluster as AddCluster
    from tenure.contract.clusters import AffectedLease as AffectedLease
    from tenure.contract.clusters import AttachHardware as AttachHardware
    from tenure.contract.clusters import Busy as Busy
    from tenure.contract.clusters import Calendar as Calendar
    from tenure.contract.clusters import ChangeCluster as ChangeCluster
    from tenure.contract.clusters import Cluster as Cluster
    from tenure.contract.clusters import DetachHardware as DetachHardware
    from tenure.contract.clusters import HardwareChange as HardwareChange
    from tenure.contract.clusters import ImportCluster as ImportCluster
    from tenure.contract.clusters import ListClusters as ListClusters
    from tenure.contract.clusters import MarkDown as MarkDown
    from tenure.contract.clusters import MarkUp as MarkUp
    from tenure.contract.clusters import RemoveCluster as RemoveCluster
    from tenure.contract.clusters import ShowCalendar as ShowCalendar
    from tenure.contract.clusters import ShowCluster as ShowCluster
    from tenure.contract.leases import CreateLease as CreateLease
    from tenure.contract.leases import ExtendLease as ExtendLease
    from tenure.contract.leases import GrowLease as GrowLease
    from tenure.contract.leases import Lease as Lease
    from tenure.contract.leases import LeasePlacement as LeasePlacement
    from tenure.contract.leases import ListLeases as ListLeases
    from tenure.contract.leases import ReleaseLease as ReleaseLease
    from tenure.contract.leases import ShowLease as ShowLease
    from tenure.contract.leases import ShowPlacement as ShowPlacement
    from tenure.contract.members import AddMember as AddMember
    from tenure.contract.members import ChangeMember as ChangeMember
    from tenure.contract.members import ListMembers as ListMembers
    from tenure.contract.members import Member as Member
    from tenure.contract.members import Override as Override
    from tenure.contract.members import RemoveMember as RemoveMember
    from tenure.contract.members import RemoveOverride as RemoveOverride
    from tenure.contract.members import SetOverride as SetOverride
    from tenure.contract.members import ShowMember as ShowMember
    from tenure.contract.operation import Page as Page
    from tenure.contract.operation import Removed as Removed
    from tenure.contract.operation import Reply as Reply
    from tenure.contract.projects import AddProject as AddProject
    from tenure.contract.projects import ChangeProject as ChangeProject
    from tenure.contract.projects import ListProjects as ListProjects
    from tenure.contract.projects import Project as Project
    from tenure.contract.projects import RemoveFromProject as RemoveFromProject
    from tenure.contract.projects import RemoveProject as RemoveProject
    from tenure.contract.projects import ShowProject as ShowProject
    from tenure.contract.resources import AddRate as AddRate
    from tenure.contract.resources import AddResource as AddResource
    from tenure.contract.resources import ChangeResource as ChangeResource
    from tenure.contract.resources import ListRates as ListRates
    from tenure.contract.resources import ListResources as ListResources
    from tenure.contract.resources import Rate as Rate
    from tenure.contract.resources import RemoveRate as RemoveRate
    from tenure.contract.resources import RemoveResource as RemoveResource
    from tenure.contract.resources import Resource as Resource
    from tenure.contract.resources import ShowResource as ShowResource
    from tenure.contract.site import ApplySite as ApplySite
    from tenure.contract.site import Change as Change
    from tenure.contract.site import Changes as Changes
    from tenure.contract.site import CheckSite as CheckSite
    from tenure.contract.site import Export as Export
    from tenure.contract.site import ExportSite as ExportSite
    from tenure.contract.site import Findings as Findings
    from tenure.contract.site import JournalEntry as JournalEntry
    from tenure.contract.site import ListJournal as ListJournal
    from tenure.contract.users import AddUser as AddUser
    from tenure.contract.users import ChangeUser as ChangeUser
    from tenure.contract.users import CreateToken as CreateToken
    from tenure.contract.users import Identity as Identity
    from tenure.contract.users import ListTokens as ListTokens
    from tenure.contract.users import ListUsers as ListUsers
    from tenure.contract.users import NewToken as NewToken
    from tenure.contract.users import RemoveUser as RemoveUser
    from tenure.contract.users import RevokeToken as RevokeToken
    from tenure.contract.users import ShowUser as ShowUser
    from tenure.contract.users import Token as Token
    from tenure.contract.users import User as User
    from tenure.contract.users import WhoAmI as WhoAmI
    from tenure.core.refusal import Refusal as Refusal
    from tenure.core.refusal import Unreachable as Unreachable
else:

    def __getattr__(name: str) -> object:
        # Python also asks here for a submodule, before it imports it.
        if name == "__all__" or name[:1].isupper():
            exports = _exports()
            globals().update(exports, __all__=sorted(exports))
        if name not in globals():
            raise AttributeError(f"module 'tenure' has no attribute {name!r}")
        return globals()[name]


def _exports() -> dict[str, type]:
    from tenure.client import Client
    from tenure.contract import all_operations, all_replies
    from tenure.core.refusal import Refusal, Unreachable

    kinds: list[type] = [Client, Refusal, Unreachable, *all_operations(), *all_replies()]
    return {kind.__name__: kind for kind in kinds}
