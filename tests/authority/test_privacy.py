from tenure.contract.custos.operations import GetAll
from tenure.contract.members import AddMember
from tenure.contract.people import ListPeople
from tenure.contract.users import AddUser, ListUsers, ShowUser


def test_adding_someone_as_a_member_shows_a_pi_only_their_names(site):
    details = {"email": "dee@example.org", "admin": True, "logins": {"hpc": "d123"}}
    dee = site.call(AddUser(name="dee", full_name="Dee Example", **details))
    site.call(AddMember(allocation="tides", user="dee"), by="ana")

    seen = site.call(ShowUser(user="dee"), by="ana")
    assert (seen.full_name, seen.email, seen.admin, seen.logins) == ("Dee Example", None, None, {})
    assert seen in site.all(ListUsers(), by="ana")
    assert site.all(ListPeople(allocation="tides", user="dee"), by="ana")[0].email is None
    assert site.all(ListPeople(allocation="tides", search="dee@"), by="ana") == []
    for collection, secret in (("users", "dee@example.org"), ("logins", "d123")):
        everything = GetAll(collection=collection, where={})
        assert secret in site.call(everything).model_dump_json()
        assert secret not in site.call(everything, by="ana").model_dump_json()
    assert site.call(ShowUser(user="dee"), by="dee") == dee
