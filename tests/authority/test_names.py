from tenure.contract.allocations import AddAllocation, ChangeAllocation
from tenure.contract.users import AddUser, ChangeUser


def test_two_allocations_cannot_differ_only_in_case(site):
    refusal = site.refusal(AddAllocation(project="cells", name="Tides"))
    assert (refusal.code, refusal.message) == ("conflict", "The allocation 'tides' already exists.")
    assert site.refusal(ChangeAllocation(allocation="yeast", name="TIDES")).code == "conflict"
    assert site.call(ChangeAllocation(allocation="tides", name="Tides")).name == "Tides"
    assert site.call(AddAllocation(project="cells", title="tides")).name != "tides"


def test_a_name_and_an_id_never_collide(site):
    site.call(AddUser(name="dee", id="u7"))
    assert site.refusal(AddUser(name="u7")).code == "conflict"
    assert site.refusal(AddUser(name="eve", id="dee")).code == "conflict"


def test_a_login_cannot_take_the_jobs_of_the_user_of_that_name(site):
    taking = ChangeUser(user="ben", logins={"hpc": "ana"})
    assert site.refusal(taking).code == "conflict"
    site.call(ChangeUser(user="ana", logins={"hpc": "a123"}))
    assert site.call(taking).logins == {"hpc": "ana"}
