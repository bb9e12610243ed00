"""The operations, each decided in one transaction, and the permissions that guard them."""

from tenure.authority.access import LOCAL, Credentials
from tenure.authority.service import Authority

__all__ = ["LOCAL", "Authority", "Credentials"]
