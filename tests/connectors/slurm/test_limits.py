"""Accounts, members and limits on a real Slurm."""

from tests.connectors.slurm.marks import ON_REAL_SLURM
from tests.labs.slurm import eventually

pytestmark = ON_REAL_SLURM


def test_plan_shows_what_apply_does_and_a_second_apply_has_no_changes(tenure, slurm):
    name = tenure.allocation(
        grants="{hpc/cpu: {amount: 24, minutes: 1440}, hpc/gpu: {amount: 2}}",
        members="[labu1, {user: labu2, overrides: {hpc/cpu: {amount: 4}}}]",
    )
    assert tenure("slurm plan hpc").splitlines() == [
        "+ account tenure",
        "    Parent: root",
        f"+ account {name}",
        "    GrpTRES: cpu=24,gres/gpu=2",
        "    GrpTRESMins: cpu=1440",
        "    Parent: tenure",
        f"+ association labu1 in {name}",
        f"+ association labu2 in {name}",
        "    GrpTRES: cpu=4",
        "4 changes to make.",
    ]
    assert slurm.association(name) is None

    assert len(tenure.sync()) == 4
    assert slurm.association(name) == "cpu=24,gres/gpu=2|cpu=1440"
    assert slurm.association(name, "GrpTRES", user="labu2") == "cpu=4"
    assert tenure.sync() == []
    assert tenure.json("status")["connectors"][0]["drift"] == 0


def test_hand_edits_are_put_back_and_what_tenure_does_not_manage_is_left(tenure, slurm):
    name = tenure.allocation(grants="{hpc/cpu: {amount: 8}}")
    tenure.sync()
    slurm(f"sacctmgr -i modify account {name} set GrpTRES=cpu=99,mem=1536 FairShare=7")
    slurm(f"sacctmgr -i add user labu3 account={name}")
    slurm(f"sacctmgr -i delete user labu2 account={name}")
    slurm("sacctmgr -i add account handmade parent=tenure GrpTRES=cpu=3")
    slurm("sacctmgr -i add user labu4 account=handmade")

    assert "GrpTRES: cpu=99,mem=1536 -> cpu=8" in tenure("slurm apply hpc")
    assert slurm.association(name, "GrpTRES,FairShare") == "cpu=8|7"
    assert slurm.members(name) == ["labu1", "labu2"]
    assert (slurm.association("handmade"), slurm.members("handmade")) == ("cpu=3|", ["labu4"])


def test_a_hand_made_account_of_the_same_name_is_left_alone_until_adopted(tenure, slurm):
    name = tenure.allocation(grants="{hpc/cpu: {amount: 8}}", members="[labu1]")
    slurm(f"sacctmgr -i add account {name} GrpTRES=cpu=3")
    assert "that Tenure did not make" in tenure("slurm apply hpc", status=1)
    assert slurm.association(name) == "cpu=3|"

    tenure(f"account map hpc {name} --allocation {name}")
    tenure.sync()
    assert slurm.association(name, "ParentName,GrpTRES") == "root|cpu=8"
    tenure(f"grant remove hpc/cpu --allocation {name}")
    assert tenure.sync() == [f"remove association labu1 in {name}"]


def test_adopting_an_account_asks_before_removing_anyone_and_keeps_its_other_limits(tenure, slurm):
    name = tenure.allocation(grants="{hpc/cpu: {amount: 4}, hpc/gpu: {}}", members="[labu1]")
    slurm("sacctmgr -i add account hand GrpTRES=cpu=3,mem=1G,gres/gpu=1 GrpTRESMins=billing=500")
    slurm("sacctmgr -i add user labu1,labu2 account=hand")
    slurm("sacctmgr -i modify user labu2 set MaxJobs=7")
    tenure(f"account map hpc hand --allocation {name}")
    assert "Taking an account over would take access" in tenure("slurm apply hpc", status=1)
    assert tenure.sync(status=1) == ["change account hand", "remove association labu2 in hand"]
    assert slurm.association("hand", "GrpTRES") == "cpu=3,gres/gpu=1,mem=1G"

    tenure.sync("--force")
    assert slurm.association("hand") == "cpu=4,gres/gpu=1,mem=1G|billing=500"
    replaced = tenure.replaced()
    assert replaced["account hand"]["GrpTRES"]["from"] == "cpu=3,gres/gpu=1,mem=1024"
    assert replaced["association labu2 in hand"]["MaxJobs"] == {"from": "7", "to": None}

    for amount, limits in (2, "cpu=4,gres/gpu=2,mem=1G"), (0, "cpu=4,mem=1G"):
        tenure(f"grant change hpc/gpu --allocation {name} --amount {amount}")
        tenure.sync()
        assert slurm.association("hand", "GrpTRES") == limits


def test_a_suspension_gives_back_the_limit_on_submissions_that_it_hid(tenure, slurm):
    name = tenure.allocation()
    tenure.sync()
    slurm(f"sacctmgr -i modify account name={name} set GrpSubmitJobs=50")
    for status, limits in ("inactive", "cpu=0|0"), ("active", "|50"):
        tenure(f"allocation change {name} --status {status}")
        tenure.sync()
        assert slurm.association(name, "GrpTRES,GrpSubmitJobs") == limits


def test_an_account_that_was_moved_by_hand_is_moved_back(tenure, slurm):
    name, other = tenure.allocation(), tenure.allocation()
    tenure.sync()
    slurm(f"sacctmgr -i modify account {name} set parent={other}")
    assert f"Parent: {other} -> tenure" in tenure("slurm apply hpc")
    assert slurm.association(name, "ParentName") == "tenure"


def test_a_grant_that_no_job_can_use_is_pointed_out(tenure):
    name = tenure.allocation(grants="{hpc/gpu: {amount: 2}}")
    useless = f"The grant of hpc/gpu to {name}: no job can use it without a grant of hpc/cpu."
    assert useless in tenure("slurm plan hpc")
    assert useless in tenure("doctor")


def test_a_spent_allocation_keeps_a_free_partition_or_the_plan_says_why_not(tenure, slurm):
    slurm.attempt("sacctmgr -i add qos spare")
    tenure("resource add hpc/idle --type cpu --partition gpu --rate 0")
    tenure("resource add hpc/spare --type cpu --qos spare --rate 0")
    free = tenure.allocation(su=1, grants="{hpc/cpu: {}, hpc/gpu: {}, hpc/idle: {}}")
    by_qos = tenure.allocation(su=1, grants="{hpc/cpu: {}, hpc/spare: {}}")
    for name in free, by_qos:
        tenure(f"ledger correct {name} 2 --reason elsewhere")
    assert f"hpc/spare by {by_qos}, which is spent: Slurm cannot close" in tenure("slurm apply hpc")
    assert not slurm.may_submit("labu1", f"-A {by_qos}")
    assert not slurm.may_submit("labu1", f"-A {free} -p cpu")

    slurm.run("labu1", f"-A {free} -p gpu")
    dear = slurm.submit("labu1", f"-A {free} -p gpu --gres gpu:1")
    eventually(lambda: slurm.reason(dear).startswith("AssocGrpGRES"))
    assert f"The budget of {free} is spent" in tenure(f"why --job {dear}")
    tenure(f"ledger deposit {free} 10 --reason top-up")
    tenure.sync()
    assert slurm.may_submit("labu1", f"-A {free} -p cpu")


def test_members_get_every_partition_and_grants_of_one_type_add_up(tenure, slurm):
    tenure("resource add hpc/small --type cpu --partition cpu")
    tenure("resource add hpc/large --type cpu --partition gpu")
    slurm.attempt("sacctmgr -i add qos urgent")
    name = tenure.allocation(grants="{hpc/small: {amount: 4, qos: urgent}, hpc/large: {amount: 6}}")
    tenure.sync()
    assert slurm.association(name) == "cpu=10|"
    assert slurm.association(name, "GrpTRES,QOS", "labu1", "cpu") == "cpu=4,gres/gpu=0|urgent"
    assert slurm.association(name, "GrpTRES,QOS", "labu1", "gpu") == "cpu=6,gres/gpu=0|"


def test_changing_one_association_leaves_the_users_other_partitions(tenure, slurm):
    tenure("resource add hpc/cards --type gpu --partition gpu")
    name = tenure.allocation(grants="{hpc/cpu: {}, hpc/cards: {}}", members="[labu1]")
    tenure.sync()
    slurm("""sacctmgr -i modify user labu1 where 'partition=""' set GrpTRES=cpu=1""")
    assert tenure.sync() == [f"change association labu1 in {name}"]
    assert slurm.association(name, "GrpTRES", "labu1") == "gres/gpu=0"
    assert slurm.association(name, "GrpTRES", "labu1", "gpu") == ""


def test_many_accounts_change_at_one_stroke(tenure, slurm):
    names = [tenure.allocation(grants="{hpc/cpu: {amount: 2}}", members="[]") for _ in range(7)]
    tenure.sync()
    for name in names:
        tenure(f"grant change hpc/cpu --allocation {name} --amount 0 --minutes 60")
    assert len(tenure.sync()) == 7
    assert slurm.association(names[-1]) == "|cpu=60"


def test_a_user_who_leaves_their_default_account_gets_another(tenure, slurm):
    first, second = tenure.allocation(), tenure.allocation()
    tenure.sync()
    slurm.attempt(f"sacctmgr -i modify user labu2 set DefaultAccount={first}")
    tenure(f"member remove labu2 --allocation {first}")
    assert tenure.sync() == [f"remove association labu2 in {first}", "change user labu2"]
    assert slurm("sacctmgr -nP show user labu2 format=DefaultAccount") == second
    assert slurm.may_submit("labu2", "")


def test_leaving_a_project_removes_all_of_its_allocations_in_one_pass(tenure, slurm):
    names = [tenure.allocation() for _ in range(3)]
    tenure.sync()
    tenure("member remove labu2 --project ocean")
    tenure.sync()
    assert [slurm.members(name) for name in names] == [["labu1"]] * 3


def test_an_allocation_that_expired_while_nothing_ran_is_suspended_by_the_next_pass(tenure, slurm):
    name = tenure.allocation(more="end: +5s")
    tenure.sync()
    eventually(lambda: tenure.json(f"allocation show {name}")["state"] == "expired")
    tenure.sync()
    assert not slurm.may_submit("labu1", f"-A {name}")

    tenure(f"allocation change {name} --end +30d")
    tenure.sync()
    assert slurm.may_submit("labu1", f"-A {name}")


def test_terms_and_statuses_are_enforced(tenure, slurm):
    early, inactive = tenure.allocation(more="start: +1d"), tenure.allocation()
    lapsed = tenure.allocation(members="[labu1, {user: labu2, end: 2020-01-01}]")
    tenure(f"allocation change {inactive} --status inactive")
    tenure.sync()
    assert not slurm.may_submit("labu1", f"-A {early}")
    assert not slurm.may_submit("labu1", f"-A {inactive}")
    assert slurm.members(lapsed) == ["labu1"]


def test_asking_for_a_renewal_and_being_denied_changes_nothing(tenure, slurm):
    name = tenure.allocation(su=100, more="end: +30d")
    tenure.sync()
    request = tenure.json(f"request extend +400d --allocation {name} --reason more")
    assert tenure.sync() == []
    tenure(f"request deny {request['id']} --reason no")
    assert tenure.sync() == []
    assert slurm.may_submit("labu1", f"-A {name}")


def test_an_account_outlives_a_change_of_name_and_goes_with_its_allocation(tenure, slurm):
    name = tenure.allocation(su=100)
    tenure.sync()
    tenure(f"allocation change {name} --name renamed")
    assert tenure.sync() == []
    assert tenure.json("account list") == [
        {"cluster": "hpc", "account": name, "allocation": "renamed"}
    ]
    tenure("allocation remove renamed")
    assert tenure.sync()[-1] == f"remove account {name}"


def test_an_observing_connector_reports_drift_and_writes_nothing(tenure, slurm):
    tenure.apply("clusters: [{name: hpc, connector: {kind: slurm, cluster: lab, mode: observe}}]")
    name = tenure.allocation()
    assert tenure.json("lease create --user labu1 --nodes 1 --for 1h")["state"] == "active"
    tenure.sync()
    assert slurm.association(name) is None
    assert "No reservations" in slurm("scontrol show reservation")
    assert tenure.json("status")["connectors"][0]["drift"] == len(tenure.sync()) > 0
