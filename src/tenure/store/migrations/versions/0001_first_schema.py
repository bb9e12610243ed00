"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "clusters",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text),
        sa.Column("former_timezones", sa.JSON),
        sa.Column("connector", sa.JSON),
        sa.Column("booking", sa.JSON),
        sa.Column("restricted_partitions", sa.JSON),
        sa.Column("totals", sa.JSON, nullable=False),
        sa.Column("as_sent", sa.JSON),
        sa.PrimaryKeyConstraint("serial", name="pk_clusters"),
        sa.UniqueConstraint("id", name="uq_clusters_id"),
        sa.UniqueConstraint("name", name="uq_clusters_name"),
    )
    op.create_table(
        "consumption",
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("charged", sa.BigInteger, nullable=False),
        sa.Column("quantity", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("allocation_id", "user_id", "resource_id", name="pk_consumption"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "daily_charges",
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("day", sa.BigInteger, nullable=False),
        sa.Column("charged", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("allocation_id", "day", name="pk_daily_charges"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "journal",
        sa.Column("seq", SERIAL, autoincrement=False, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("project_id", sa.Text),
        sa.Column("allocation_id", sa.Text),
        sa.Column("cluster_id", sa.Text),
        sa.Column("lease_id", sa.Text),
        sa.PrimaryKeyConstraint("seq", name="pk_journal"),
    )
    op.create_index("ix_journal_allocation_id", "journal", ["allocation_id"])
    op.create_index("ix_journal_lease_id", "journal", ["lease_id"])
    op.create_index("ix_journal_project_id", "journal", ["project_id"])
    op.create_table(
        "ledger",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("end", sa.BigInteger, nullable=False),
        sa.Column("user_id", sa.Text),
        sa.Column("resource_id", sa.Text),
        sa.Column("quantity", sa.BigInteger, nullable=False),
        sa.Column("lease_id", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("login", sa.Text),
        sa.Column("parts", sa.Text),
        sa.PrimaryKeyConstraint("serial", name="pk_ledger"),
    )
    op.create_index("ix_ledger_allocation_id_serial", "ledger", ["allocation_id", "serial"])
    op.create_index(
        "ix_ledger_beside_jobs",
        "ledger",
        ["allocation_id"],
        sqlite_where=sa.text(
            "kind IN ('refund', 'correction') OR kind = 'charge' AND parts IS NULL"
        ),
        postgresql_where=sa.text(
            "kind IN ('refund', 'correction') OR kind = 'charge' AND parts IS NULL"
        ),
    )
    op.create_table(
        "mailer",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("claimed_until", sa.BigInteger, nullable=False),
        sa.Column("last_sent", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.PrimaryKeyConstraint("serial", name="pk_mailer"),
    )
    op.create_table(
        "organizations",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("originated_id", sa.Text),
        sa.PrimaryKeyConstraint("serial", name="pk_organizations"),
        sa.UniqueConstraint("id", name="uq_organizations_id"),
    )
    op.create_index("ix_organizations_originated_id", "organizations", ["originated_id"])
    op.create_table(
        "quota",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("trees", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("serial", name="pk_quota"),
    )
    op.create_table(
        "replies",
        sa.Column("caller", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("request_digest", sa.Text, nullable=False),
        sa.Column("refused", sa.Boolean, nullable=False),
        sa.Column("reply", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("caller", "key", name="pk_replies"),
    )
    op.create_index("ix_replies_at", "replies", ["at"])
    op.create_table(
        "servers",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("running", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("serial", name="pk_servers"),
        sa.UniqueConstraint("url", name="uq_servers_url"),
    )
    op.create_table(
        "site",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("epoch", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("portal", sa.JSON),
        sa.Column("mail", sa.JSON),
        sa.PrimaryKeyConstraint("serial", name="pk_site"),
    )
    op.create_table(
        "used_credentials",
        sa.Column("nonce", sa.Text, nullable=False),
        sa.Column("made", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("nonce", name="pk_used_credentials"),
    )
    op.create_index("ix_used_credentials_made", "used_credentials", ["made"])
    op.create_table(
        "users",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("email", sa.Text),
        sa.Column("full_name", sa.Text),
        sa.Column("admin", sa.Boolean, nullable=False),
        sa.Column("active", sa.Boolean, nullable=False),
        sa.Column("name_is_login", sa.Boolean, server_default="1", nullable=False),
        sa.Column("as_sent", sa.JSON),
        sa.PrimaryKeyConstraint("serial", name="pk_users"),
        sa.UniqueConstraint("id", name="uq_users_id"),
        sa.UniqueConstraint("name", name="uq_users_name"),
    )
    op.create_index("ix_users_email", "users", ["email"])
    op.create_table(
        "warnings_given",
        sa.Column("key", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_warnings_given"),
    )
    op.create_table(
        "foreign_use",
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("uses", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_foreign_use_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", name="pk_foreign_use"),
    )
    op.create_table(
        "hardware",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("graph", sa.JSON, nullable=False),
        sa.Column("marks", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_hardware_cluster_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_hardware"),
        sa.UniqueConstraint("cluster_id", name="uq_hardware_cluster_id"),
    )
    op.create_table(
        "imported_accounts",
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("budget_tres", sa.Text),
        sa.Column("budget_rate", sa.BigInteger),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
            name="fk_imported_accounts_cluster_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("cluster_id", "name", name="pk_imported_accounts"),
    )
    op.create_table(
        "imports",
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("snapshot", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_imports_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", name="pk_imports"),
    )
    op.create_table(
        "login_links",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("token_expires", sa.BigInteger),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_login_links_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_login_links"),
        sa.UniqueConstraint("digest", name="uq_login_links_digest"),
    )
    op.create_index("ix_login_links_expires", "login_links", ["expires"])
    op.create_index("ix_login_links_user_id", "login_links", ["user_id"])
    op.create_table(
        "logins",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("login", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_logins_cluster_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_logins_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_logins"),
        sa.UniqueConstraint("cluster_id", "login", name="uq_logins_cluster_id_login"),
        sa.UniqueConstraint("cluster_id", "user_id", name="uq_logins_cluster_id_user_id"),
        sa.UniqueConstraint("id", name="uq_logins_id"),
    )
    op.create_index("ix_logins_user_id", "logins", ["user_id"])
    op.create_table(
        "maintenance",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("nodes", sa.Text),
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("end", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("reason", sa.Text),
        sa.Column("exempt_allocations", sa.JSON, nullable=False),
        sa.Column("exempt_users", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_maintenance_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_maintenance"),
        sa.UniqueConstraint("id", name="uq_maintenance_id"),
    )
    op.create_index("ix_maintenance_cluster_id", "maintenance", ["cluster_id"])
    op.create_index("ix_maintenance_due_at", "maintenance", ["due_at"])
    op.create_table(
        "outbox",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("due", sa.BigInteger, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("page", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_outbox_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_outbox"),
    )
    op.create_index("ix_outbox_due", "outbox", ["due"])
    op.create_index("ix_outbox_user_id", "outbox", ["user_id"])
    op.create_table(
        "passes",
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("epoch", sa.BigInteger, nullable=False),
        sa.Column("claimed_until", sa.BigInteger, nullable=False),
        sa.Column("schedule", sa.JSON),
        sa.Column("last_at", sa.BigInteger),
        sa.Column("last_good_at", sa.BigInteger),
        sa.Column("report", sa.JSON),
        sa.Column("cursor", sa.JSON),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_passes_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("cluster_id", name="pk_passes"),
    )
    op.create_table(
        "projects",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("pi_id", sa.Text, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("originated_id", sa.Text),
        sa.Column("as_sent", sa.JSON),
        sa.ForeignKeyConstraint(["pi_id"], ["users.id"], name="fk_projects_pi_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_projects"),
        sa.UniqueConstraint("id", name="uq_projects_id"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
    )
    op.create_index("ix_projects_originated_id", "projects", ["originated_id"])
    op.create_index("ix_projects_pi_id", "projects", ["pi_id"])
    op.create_table(
        "resources",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("partition", sa.Text),
        sa.Column("qos", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("as_sent", sa.JSON),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_resources_cluster_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_resources"),
        sa.UniqueConstraint("cluster_id", "name", name="uq_resources_cluster_id_name"),
        sa.UniqueConstraint("id", name="uq_resources_id"),
    )
    op.create_table(
        "sessions",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("token_expires", sa.BigInteger),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_sessions_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_sessions"),
        sa.UniqueConstraint("digest", name="uq_sessions_digest"),
    )
    op.create_index("ix_sessions_expires", "sessions", ["expires"])
    op.create_index("ix_sessions_user_id", "sessions", ["user_id"])
    op.create_table(
        "ssh_keys",
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("public_keys", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_ssh_keys_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", name="pk_ssh_keys"),
    )
    op.create_table(
        "subjects",
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name="fk_subjects_user_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("issuer", "subject", name="pk_subjects"),
    )
    op.create_index("ix_subjects_user_id", "subjects", ["user_id"])
    op.create_table(
        "tokens",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("expires", sa.BigInteger),
        sa.Column("revoked", sa.BigInteger),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_tokens_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
        sa.UniqueConstraint("id", name="uq_tokens_id"),
    )
    op.create_index("ix_tokens_user_id", "tokens", ["user_id"])
    op.create_table(
        "allocations",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("lower_name", sa.Text, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("start", sa.BigInteger),
        sa.Column("end", sa.BigInteger),
        sa.Column("service_units", sa.BigInteger),
        sa.Column("first_deposit", sa.BigInteger, nullable=False),
        sa.Column("cluster_id", sa.Text),
        sa.Column("extended_from", sa.BigInteger),
        sa.Column("quota", sa.JSON, nullable=False),
        sa.Column("max_priority", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("as_sent", sa.JSON),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_allocations_cluster_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_allocations_project_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_allocations"),
        sa.UniqueConstraint("id", name="uq_allocations_id"),
        sa.UniqueConstraint("lower_name", name="uq_allocations_lower_name"),
        sa.UniqueConstraint("name", name="uq_allocations_name"),
    )
    op.create_index("ix_allocations_due_at", "allocations", ["due_at"])
    op.create_index("ix_allocations_project_id", "allocations", ["project_id"])
    op.create_table(
        "managers",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_managers_project_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_managers_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_managers"),
        sa.UniqueConstraint("project_id", "user_id", name="uq_managers_project_id_user_id"),
    )
    op.create_index("ix_managers_user_id", "managers", ["user_id"])
    op.create_table(
        "rates",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("rate", sa.BigInteger, nullable=False),
        sa.Column("start", sa.BigInteger),
        sa.Column("end", sa.BigInteger),
        sa.ForeignKeyConstraint(["resource_id"], ["resources.id"], name="fk_rates_resource_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_rates"),
        sa.UniqueConstraint("id", name="uq_rates_id"),
    )
    op.create_index("ix_rates_resource_id", "rates", ["resource_id"])
    op.create_table(
        "accounts",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"],
            ["allocations.id"],
            name="fk_accounts_allocation_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_accounts_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_accounts"),
        sa.UniqueConstraint("cluster_id", "name", name="uq_accounts_cluster_id_name"),
    )
    op.create_index("ix_accounts_allocation_id", "accounts", ["allocation_id"])
    op.create_table(
        "balances",
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("granted", sa.BigInteger, nullable=False),
        sa.Column("charged", sa.BigInteger, nullable=False),
        sa.Column("held_by_jobs", sa.BigInteger, server_default="0", nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_balances_allocation_id"
        ),
        sa.PrimaryKeyConstraint("allocation_id", name="pk_balances"),
    )
    op.create_table(
        "delegations",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("caps", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"],
            ["allocations.id"],
            name="fk_delegations_allocation_id",
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["cluster_id"], ["clusters.id"], name="fk_delegations_cluster_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_delegations"),
        sa.UniqueConstraint("id", name="uq_delegations_id"),
        sa.UniqueConstraint("name", name="uq_delegations_name"),
    )
    op.create_index("ix_delegations_allocation_id", "delegations", ["allocation_id"])
    op.create_index("ix_delegations_cluster_id", "delegations", ["cluster_id"])
    op.create_table(
        "diffs",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("before", sa.BigInteger),
        sa.Column("after", sa.BigInteger),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_diffs_allocation_id"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_diffs"),
        sa.UniqueConstraint("id", name="uq_diffs_id"),
    )
    op.create_index("ix_diffs_allocation_id", "diffs", ["allocation_id"])
    op.create_table(
        "grants",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("minutes", sa.BigInteger, nullable=False),
        sa.Column("qos", sa.Text),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_grants_allocation_id"
        ),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_grants_cluster_id"),
        sa.ForeignKeyConstraint(["resource_id"], ["resources.id"], name="fk_grants_resource_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_grants"),
        sa.UniqueConstraint(
            "allocation_id", "resource_id", name="uq_grants_allocation_id_resource_id"
        ),
        sa.UniqueConstraint("id", name="uq_grants_id"),
    )
    op.create_index("ix_grants_resource_id", "grants", ["resource_id"])
    op.create_table(
        "jobs",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("submit", sa.BigInteger),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("until", sa.BigInteger, nullable=False),
        sa.Column("charged", sa.BigInteger, nullable=False),
        sa.Column("held", sa.BigInteger, nullable=False),
        sa.Column("refunded", sa.Boolean, nullable=False),
        sa.Column("details", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"],
            ["allocations.id"],
            name="fk_jobs_allocation_id",
            ondelete="SET NULL",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
            name="fk_jobs_cluster_id",
            ondelete="CASCADE",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_jobs"),
    )
    op.create_index(
        "ix_jobs_account_serial",
        "jobs",
        ["account", "serial"],
        sqlite_where=sa.text("allocation_id IS NULL"),
        postgresql_where=sa.text("allocation_id IS NULL"),
    )
    op.create_index(
        "ix_jobs_allocation_id_serial",
        "jobs",
        ["allocation_id", "serial"],
        sqlite_where=sa.text("allocation_id IS NOT NULL"),
        postgresql_where=sa.text("allocation_id IS NOT NULL"),
    )
    op.create_index(
        "ix_jobs_holding",
        "jobs",
        ["allocation_id"],
        sqlite_where=sa.text("held > 0"),
        postgresql_where=sa.text("held > 0"),
    )
    op.create_index("ix_jobs_id_submit", "jobs", ["id", "submit"])
    op.create_index(
        "ix_jobs_label_serial",
        "jobs",
        ["label", "serial"],
        sqlite_where=sa.text("label IS NOT NULL"),
        postgresql_where=sa.text("label IS NOT NULL"),
    )
    op.create_table(
        "managed_accounts",
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text),
        sa.Column("kept", sa.JSON),
        sa.ForeignKeyConstraint(
            ["allocation_id"],
            ["allocations.id"],
            name="fk_managed_accounts_allocation_id",
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["cluster_id"],
            ["clusters.id"],
            name="fk_managed_accounts_cluster_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("cluster_id", "name", name="pk_managed_accounts"),
        sa.UniqueConstraint(
            "allocation_id", "cluster_id", name="uq_managed_accounts_allocation_id_cluster_id"
        ),
    )
    op.create_table(
        "members",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("start", sa.BigInteger),
        sa.Column("end", sa.BigInteger),
        sa.Column("cap", sa.BigInteger),
        sa.Column("as_sent", sa.JSON),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_members_allocation_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_members_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_members"),
        sa.UniqueConstraint("allocation_id", "user_id", name="uq_members_allocation_id_user_id"),
        sa.UniqueConstraint("id", name="uq_members_id"),
    )
    op.create_index("ix_members_user_id", "members", ["user_id"])
    op.create_table(
        "requests",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("requester_id", sa.Text),
        sa.Column("requester", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("service_units", sa.BigInteger),
        sa.Column("start", sa.BigInteger),
        sa.Column("end", sa.BigInteger),
        sa.Column("status", sa.Text),
        sa.Column("allocation_name", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("resource_ids", sa.JSON, nullable=False),
        sa.Column("lease", sa.JSON),
        sa.Column("lease_id", sa.Text),
        sa.Column("decided", sa.BigInteger),
        sa.Column("decider_id", sa.Text),
        sa.Column("decider", sa.Text),
        sa.Column("decision_reason", sa.Text),
        sa.Column("approved_service_units", sa.BigInteger),
        sa.Column("approved_end", sa.BigInteger),
        sa.Column("approved_total", sa.BigInteger),
        sa.Column("as_sent", sa.JSON),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_requests_allocation_id"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_requests_project_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_requests"),
        sa.UniqueConstraint("id", name="uq_requests_id"),
    )
    op.create_index("ix_requests_allocation_id", "requests", ["allocation_id"])
    op.create_index("ix_requests_project_id", "requests", ["project_id"])
    op.create_index("ix_requests_requester_id", "requests", ["requester_id"])
    op.create_index("ix_requests_state_serial", "requests", ["state", "serial"])
    op.create_table(
        "slices",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_slices_allocation_id"
        ),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_slices_cluster_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_slices_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_slices"),
        sa.UniqueConstraint("id", name="uq_slices_id"),
    )
    op.create_index("ix_slices_allocation_id", "slices", ["allocation_id"])
    op.create_index("ix_slices_name", "slices", ["name"])
    op.create_table(
        "usages",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("user", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("job_id", sa.Text),
        sa.Column("resource_id", sa.Text),
        sa.Column("raw_amount", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_usages_allocation_id"
        ),
        sa.ForeignKeyConstraint(["resource_id"], ["resources.id"], name="fk_usages_resource_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_usages_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_usages"),
        sa.UniqueConstraint("allocation_id", "job_id", name="uq_usages_allocation_id_job_id"),
        sa.UniqueConstraint("id", name="uq_usages_id"),
    )
    op.create_index("ix_usages_user", "usages", ["user"])
    op.create_index("ix_usages_user_id", "usages", ["user_id"])
    op.create_table(
        "leases",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("allocation_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text),
        sa.Column("partition", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("end_reason", sa.Text),
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("end", sa.BigInteger, nullable=False),
        sa.Column("hardware", sa.JSON, nullable=False),
        sa.Column("slice_id", sa.Text),
        sa.Column("name_in_slice", sa.Text),
        sa.Column("machines", sa.JSON),
        sa.Column("under", sa.JSON, nullable=False),
        sa.Column("tariff", sa.JSON, nullable=False),
        sa.Column("meter", sa.JSON, nullable=False),
        sa.Column("posted_until", sa.BigInteger, nullable=False),
        sa.Column("shared", sa.Boolean, nullable=False),
        sa.Column("ticket", sa.Boolean, nullable=False),
        sa.Column("set_up", sa.Boolean, nullable=False),
        sa.Column("cleared_by", sa.BigInteger),
        sa.Column("job_partition", sa.Text),
        sa.Column("notes", sa.JSON),
        sa.Column("policy", sa.JSON, nullable=False),
        sa.Column("gang", sa.JSON),
        sa.Column("instance", sa.JSON),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("open", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("price", sa.BigInteger, nullable=False),
        sa.Column("posted", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(
            ["allocation_id"], ["allocations.id"], name="fk_leases_allocation_id"
        ),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_leases_cluster_id"),
        sa.ForeignKeyConstraint(["slice_id"], ["slices.id"], name="fk_leases_slice_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_leases_user_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_leases"),
        sa.UniqueConstraint("id", name="uq_leases_id"),
    )
    op.create_index("ix_leases_allocation_id_open", "leases", ["allocation_id", "open"])
    op.create_index("ix_leases_cluster_id_end", "leases", ["cluster_id", "end"])
    op.create_index("ix_leases_due_at", "leases", ["due_at"])
    op.create_index("ix_leases_open_serial", "leases", ["open", "serial"])
    op.create_index(
        "ix_leases_slice_id",
        "leases",
        ["slice_id"],
        sqlite_where=sa.text("slice_id IS NOT NULL"),
        postgresql_where=sa.text("slice_id IS NOT NULL"),
    )
    op.create_table(
        "overrides",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("member_id", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
        sa.Column("minutes", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name="fk_overrides_member_id"),
        sa.ForeignKeyConstraint(["resource_id"], ["resources.id"], name="fk_overrides_resource_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_overrides"),
        sa.UniqueConstraint("id", name="uq_overrides_id"),
        sa.UniqueConstraint("member_id", "resource_id", name="uq_overrides_member_id_resource_id"),
    )
    op.create_index("ix_overrides_resource_id", "overrides", ["resource_id"])
    op.create_table(
        "request_events",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("request_id", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.ForeignKeyConstraint(
            ["request_id"], ["requests.id"], name="fk_request_events_request_id"
        ),
        sa.PrimaryKeyConstraint("serial", name="pk_request_events"),
        sa.UniqueConstraint("id", name="uq_request_events_id"),
    )
    op.create_index("ix_request_events_request_id", "request_events", ["request_id"])
    op.create_table(
        "handler_runs",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("lease_id", sa.Text, nullable=False),
        sa.Column("cluster_id", sa.Text, nullable=False),
        sa.Column("operation", sa.Text, nullable=False),
        sa.Column("attempt", sa.BigInteger, nullable=False),
        sa.Column("runner", sa.JSON, nullable=False),
        sa.Column("started", sa.BigInteger, nullable=False),
        sa.Column("deadline", sa.BigInteger, nullable=False),
        sa.Column("finished", sa.BigInteger),
        sa.Column("outcome", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("stdout", sa.Text),
        sa.Column("stderr", sa.Text),
        sa.Column("sequel", sa.JSON),
        sa.ForeignKeyConstraint(["cluster_id"], ["clusters.id"], name="fk_handler_runs_cluster_id"),
        sa.ForeignKeyConstraint(["lease_id"], ["leases.id"], name="fk_handler_runs_lease_id"),
        sa.PrimaryKeyConstraint("serial", name="pk_handler_runs"),
    )
    op.create_index("ix_handler_runs_lease_id_serial", "handler_runs", ["lease_id", "serial"])
    op.create_index(
        "uq_handler_runs_unfinished",
        "handler_runs",
        ["cluster_id", "lease_id"],
        unique=True,
        sqlite_where=sa.text("outcome IS NULL"),
        postgresql_where=sa.text("outcome IS NULL"),
    )
