"""One authority on who may use which compute, how much, and until when.

The names here are all of the Python that is on offer: the client, its errors, and the operations
that are not internal, with their replies. They load on first use, so that importing any part of
Tenure costs nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tenure.client import Client as Client
    from tenure.contract.adoption import ImportSlurm as ImportSlurm
    from tenure.contract.adoption import SlurmImport as SlurmImport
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
    from tenure.contract.booking import Booking as Booking
    from tenure.contract.booking import ChangeBooking as ChangeBooking
    from tenure.contract.booking import ShowBooking as ShowBooking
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
    from tenure.contract.clusters import Pool as Pool
    from tenure.contract.clusters import RemoveCluster as RemoveCluster
    from tenure.contract.clusters import ShowCalendar as ShowCalendar
    from tenure.contract.clusters import ShowCluster as ShowCluster
    from tenure.contract.connectors import AccountTotals as AccountTotals
    from tenure.contract.connectors import ApplySlurm as ApplySlurm
    from tenure.contract.connectors import BackEndChange as BackEndChange
    from tenure.contract.connectors import CompareUsage as CompareUsage
    from tenure.contract.connectors import ConnectorStatus as ConnectorStatus
    from tenure.contract.connectors import Diagnose as Diagnose
    from tenure.contract.connectors import Diagnosis as Diagnosis
    from tenure.contract.connectors import ExplainJob as ExplainJob
    from tenure.contract.connectors import Finding as Finding
    from tenure.contract.connectors import JobExplanation as JobExplanation
    from tenure.contract.connectors import PassReport as PassReport
    from tenure.contract.connectors import PlanSlurm as PlanSlurm
    from tenure.contract.connectors import Reason as Reason
    from tenure.contract.connectors import ShowStatus as ShowStatus
    from tenure.contract.connectors import Statuses as Statuses
    from tenure.contract.connectors import UsageComparison as UsageComparison
    from tenure.contract.delegations import ClaimDelegation as ClaimDelegation
    from tenure.contract.delegations import DelegatedNodes as DelegatedNodes
    from tenure.contract.delegations import Delegation as Delegation
    from tenure.contract.delegations import ListDelegations as ListDelegations
    from tenure.contract.delegations import OfferDelegation as OfferDelegation
    from tenure.contract.delegations import ReclaimDelegation as ReclaimDelegation
    from tenure.contract.delegations import RemoveDelegation as RemoveDelegation
    from tenure.contract.delegations import ShowDelegation as ShowDelegation
    from tenure.contract.groups import ListMemberGroups as ListMemberGroups
    from tenure.contract.groups import MemberGroup as MemberGroup
    from tenure.contract.leases import CreateLease as CreateLease
    from tenure.contract.leases import Device as Device
    from tenure.contract.leases import ExplainLease as ExplainLease
    from tenure.contract.leases import Explanation as Explanation
    from tenure.contract.leases import ExtendLease as ExtendLease
    from tenure.contract.leases import GrowLease as GrowLease
    from tenure.contract.leases import Label as Label
    from tenure.contract.leases import Lease as Lease
    from tenure.contract.leases import LeasePlacement as LeasePlacement
    from tenure.contract.leases import ListLeases as ListLeases
    from tenure.contract.leases import ListQueue as ListQueue
    from tenure.contract.leases import RedeemLease as RedeemLease
    from tenure.contract.leases import ReleaseLease as ReleaseLease
    from tenure.contract.leases import ShowLease as ShowLease
    from tenure.contract.leases import ShowPlacement as ShowPlacement
    from tenure.contract.leases import Waiting as Waiting
    from tenure.contract.maintenance import AddMaintenance as AddMaintenance
    from tenure.contract.maintenance import ChangeMaintenance as ChangeMaintenance
    from tenure.contract.maintenance import LeaseInWindow as LeaseInWindow
    from tenure.contract.maintenance import ListMaintenance as ListMaintenance
    from tenure.contract.maintenance import Maintenance as Maintenance
    from tenure.contract.maintenance import MaintenanceChange as MaintenanceChange
    from tenure.contract.maintenance import RemoveMaintenance as RemoveMaintenance
    from tenure.contract.members import AddMember as AddMember
    from tenure.contract.members import ChangeMember as ChangeMember
    from tenure.contract.members import ImportedMember as ImportedMember
    from tenure.contract.members import ImportedMembers as ImportedMembers
    from tenure.contract.members import ImportMembers as ImportMembers
    from tenure.contract.members import ListMembers as ListMembers
    from tenure.contract.members import Member as Member
    from tenure.contract.members import Override as Override
    from tenure.contract.members import RemoveMember as RemoveMember
    from tenure.contract.members import RemoveOverride as RemoveOverride
    from tenure.contract.members import SetOverride as SetOverride
    from tenure.contract.members import ShowMember as ShowMember
    from tenure.contract.money import CorrectCharges as CorrectCharges
    from tenure.contract.money import Deposit as Deposit
    from tenure.contract.money import LedgerEntry as LedgerEntry
    from tenure.contract.money import ListLedger as ListLedger
    from tenure.contract.money import Refunded as Refunded
    from tenure.contract.money import RefundJobs as RefundJobs
    from tenure.contract.money import Transfer as Transfer
    from tenure.contract.money import Transferred as Transferred
    from tenure.contract.operation import Page as Page
    from tenure.contract.operation import Removed as Removed
    from tenure.contract.pending import ExplainPendingJobs as ExplainPendingJobs
    from tenure.contract.pending import PendingJobs as PendingJobs
    from tenure.contract.projects import AddProject as AddProject
    from tenure.contract.projects import ChangeProject as ChangeProject
    from tenure.contract.projects import ListProjects as ListProjects
    from tenure.contract.projects import Project as Project
    from tenure.contract.projects import RemoveFromProject as RemoveFromProject
    from tenure.contract.projects import RemoveProject as RemoveProject
    from tenure.contract.projects import ShowProject as ShowProject
    from tenure.contract.provisioning import HandlerRun as HandlerRun
    from tenure.contract.provisioning import LiftQuarantine as LiftQuarantine
    from tenure.contract.provisioning import ListHandlerRuns as ListHandlerRuns
    from tenure.contract.provisioning import ListQuarantine as ListQuarantine
    from tenure.contract.provisioning import ModifyLease as ModifyLease
    from tenure.contract.provisioning import Quarantine as Quarantine
    from tenure.contract.provisioning import RunAction as RunAction
    from tenure.contract.provisioning import SetSshKeys as SetSshKeys
    from tenure.contract.provisioning import ShowSshKeys as ShowSshKeys
    from tenure.contract.provisioning import SshKeys as SshKeys
    from tenure.contract.quota import ImportQuota as ImportQuota
    from tenure.contract.quota import Quota as Quota
    from tenure.contract.quota import QuotaNode as QuotaNode
    from tenure.contract.quota import ShowQuota as ShowQuota
    from tenure.contract.quota import Trimmed as Trimmed
    from tenure.contract.quota import TrimQuota as TrimQuota
    from tenure.contract.reports import Balance as Balance
    from tenure.contract.reports import ListBalances as ListBalances
    from tenure.contract.reports import ListStatements as ListStatements
    from tenure.contract.reports import ShowBalance as ShowBalance
    from tenure.contract.reports import ShowStatement as ShowStatement
    from tenure.contract.reports import Statement as Statement
    from tenure.contract.reports import StatementLine as StatementLine
    from tenure.contract.reports import SummarizeUsage as SummarizeUsage
    from tenure.contract.reports import UsageRow as UsageRow
    from tenure.contract.reports import UsageSummary as UsageSummary
    from tenure.contract.requests import ApproveRequest as ApproveRequest
    from tenure.contract.requests import DenyRequest as DenyRequest
    from tenure.contract.requests import ListRequests as ListRequests
    from tenure.contract.requests import Request as Request
    from tenure.contract.requests import RequestAllocation as RequestAllocation
    from tenure.contract.requests import RequestChange as RequestChange
    from tenure.contract.requests import RequestLease as RequestLease
    from tenure.contract.requests import ShowRequest as ShowRequest
    from tenure.contract.requests import WithdrawRequest as WithdrawRequest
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
    from tenure.contract.sessions import CreateLoginLink as CreateLoginLink
    from tenure.contract.sessions import LoginLink as LoginLink
    from tenure.contract.sessions import SignedOut as SignedOut
    from tenure.contract.sessions import SignOut as SignOut
    from tenure.contract.settings import MailStatus as MailStatus
    from tenure.contract.site import ApplySite as ApplySite
    from tenure.contract.site import Change as Change
    from tenure.contract.site import Changes as Changes
    from tenure.contract.site import CheckSite as CheckSite
    from tenure.contract.site import Export as Export
    from tenure.contract.site import ExportSite as ExportSite
    from tenure.contract.site import JournalEntry as JournalEntry
    from tenure.contract.site import ListJournal as ListJournal
    from tenure.contract.site import SiteCheck as SiteCheck
    from tenure.contract.slices import CreateSlice as CreateSlice
    from tenure.contract.slices import ExtendSlice as ExtendSlice
    from tenure.contract.slices import Interface as Interface
    from tenure.contract.slices import ListSlices as ListSlices
    from tenure.contract.slices import RedeemSlice as RedeemSlice
    from tenure.contract.slices import ReleaseSlice as ReleaseSlice
    from tenure.contract.slices import ShowSlice as ShowSlice
    from tenure.contract.slices import Slice as Slice
    from tenure.contract.usage import Account as Account
    from tenure.contract.usage import Job as Job
    from tenure.contract.usage import ListAccounts as ListAccounts
    from tenure.contract.usage import ListJobs as ListJobs
    from tenure.contract.usage import ListUnknownAccounts as ListUnknownAccounts
    from tenure.contract.usage import ListUsages as ListUsages
    from tenure.contract.usage import MapAccount as MapAccount
    from tenure.contract.usage import MappedAccount as MappedAccount
    from tenure.contract.usage import PostUsage as PostUsage
    from tenure.contract.usage import RemoveUsage as RemoveUsage
    from tenure.contract.usage import ShowUsage as ShowUsage
    from tenure.contract.usage import UnknownAccount as UnknownAccount
    from tenure.contract.usage import UnmapAccount as UnmapAccount
    from tenure.contract.usage import Usage as Usage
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
    from tenure.contract import promised_operations, promised_replies
    from tenure.core.refusal import Refusal, Unreachable

    kinds: list[type] = [Client, Refusal, Unreachable, *promised_operations(), *promised_replies()]
    return {kind.__name__: kind for kind in kinds}
