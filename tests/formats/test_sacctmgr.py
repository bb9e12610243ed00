import pytest

from tenure.core.refusal import Refusal
from tenure.formats.sacctmgr import read_report

DUMP = """\
# A comment
Cluster - 'HPC':Fairshare=1:QOS='normal,debug'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator'
Account - 'science':Description='science: all of it # really':GrpTRES=cpu=100
Parent - 'science'
Account - 'Tides':GrpTRES=gres/gpu:a100=2,mem=1536:GrpTRESMins=billing=6000:QOS='+long,-debug'
Parent - 'tides'
User - 'ana':MaxWall=1-00:00:00:GrpTRES=cpu=4,node=-1  # hers
User - 'ben':Partition='GPU':GrpSubmitJobs=0:QOS+=scavenger
"""
LISTING = """\
Cluster|Account|User|Partition|Par Name|GrpTRES|GrpTRESMins|GrpSubmit|QOS
hpc|root|||||||debug,normal
hpc|root|root||||||
hpc|science|||root|cpu=100|||
hpc|tides|||science|gres/gpu:a100=2,mem=1.50G|billing=6000||long,normal
hpc|tides|ana|||cpu=4|||
hpc|tides|ben|gpu||||0|long,normal,scavenger
"""


def read(text, cluster="hpc"):
    """The associations, without the descriptions that only a dump has."""
    found = read_report(text, cluster).associations
    return {one[:3]: one._replace(description=None) for one in found}


def refusal(text):
    with pytest.raises(Refusal) as caught:
        read(text)
    assert caught.value.code == "invalid"
    return caught.value.message


def test_a_dump_gives_parents_limits_and_inherited_qos():
    found = read(DUMP)
    tides, ana, ben = (
        found["tides", "", ""],
        found["tides", "ana", ""],
        found["tides", "ben", "gpu"],
    )
    assert (tides.parent, tides.minutes) == ("science", {"billing": 6000})
    assert tides.at_once == {"gres/gpu:a100": 2, "mem": 1536}
    assert (ana.at_once, ana.qos, ana.refuses_jobs) == ({"cpu": 4}, ("long", "normal"), False)
    assert (ben.qos, ben.refuses_jobs) == (("long", "normal", "scavenger"), True)


def test_colons_and_hashes_in_quotes_are_text():
    science = read_report(DUMP, "hpc").associations[1]
    assert science.description == "science: all of it # really"


def test_a_listing_reads_as_the_dump_does():
    assert read(LISTING) == read(DUMP)
    assert read_report(LISTING, "hpc").is_whole


@pytest.mark.parametrize(
    "respelt",
    [
        pytest.param(LISTING.replace("\n", "|\n"), id="a final bar"),
        pytest.param(LISTING.replace("|", "\t"), id="tabs"),
        pytest.param('"' + LISTING.replace("|", '","').replace("\n", '"\n"')[:-1], id="csv"),
        pytest.param(f"$ sacctmgr -P show assoc format=Account,User\n\n{LISTING}\n", id="pasted"),
        pytest.param(LISTING + LISTING, id="twice"),
        pytest.param(LISTING.upper().replace("ANA", "ana").replace("BEN", "ben"), id="capitals"),
    ],
)
def test_a_listing_may_be_saved_in_other_ways(respelt):
    assert read(respelt.replace("ROOT|ROOT", "ROOT|root")) == read(LISTING)


def test_a_listing_in_columns_is_read_unless_a_name_was_cut():
    header = "   Account       User  Partition\n---------- ---------- ----------\n"
    assert ("tides", "ana", "") in read(header + "     tides        ana           \n")
    assert "line 3: sacctmgr cut 'oceanogra+' short" in refusal(header + "oceanogra+        ana\n")


def test_one_users_listing_says_nothing_of_the_rest():
    report = read_report("Account|User\ntides|ana\n", "hpc")
    assert not report.is_whole
    assert [(one.user, one.at_once) for one in report.associations] == [("", None), ("ana", None)]
    assert "limits are missing" in report.warnings[0]


def test_under_a_header_that_is_one_field_out_only_names_are_trusted():
    report = read_report("Account|User|GrpTRES|GrpTRESMins\ntides|ana||cpu=4|\n", "hpc")
    assert report.associations[-1][:2] == ("tides", "ana")
    assert report.associations[-1].minutes is None
    assert "The header has 4 fields and the rows have 5" in report.warnings[0]


def test_of_several_clusters_the_one_named_is_read():
    both = LISTING + "other|waves|cho||||||\n"
    assert read(both) == read(LISTING)
    assert {account for account, _, _ in read(both, "Other")} == {"waves"}
    assert "clusters 'a, b', and none of them is 'hpc'" in refusal("Cluster - a\nCluster - b")


def test_a_file_that_was_cut_short_is_refused():
    assert "line 10: A quotation mark is not closed" in refusal(DUMP[: DUMP.index("PU'")])
    assert "line 7: It has 3 fields" in refusal(LISTING[: LISTING.index("|gpu|")])


def test_bad_values_are_named_with_their_line():
    assert "line 5: 'many' is not a number" in refusal(DUMP.replace("cpu=100", "cpu=many"))
    assert "line 9: Expected Cluster, Parent" in refusal(DUMP.replace("User - 'ana'", "Usr - 'a'"))
    assert "line 2: The account is missing" in refusal("Cluster|Account|User\nhpc||ana")
    assert "nor a listing" in refusal("JobID|User|Elapsed\n1|ana|3")


def test_an_account_cannot_be_beneath_itself():
    assert "beneath itself" in refusal("Parent - a\nAccount - b\nParent - b\nAccount - a")


def test_input_past_a_limit_is_refused():
    assert "The limit is 1,000,000 lines" in refusal("\n" * 1_000_001)
    assert "The limit is 1,000 QOS" in refusal("Account - a:QOS=" + "q," * 1000)
