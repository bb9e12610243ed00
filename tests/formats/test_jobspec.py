import json

import pytest

from tenure.core.placement import Calendar
from tenure.core.refusal import Refusal
from tenure.formats import jobspec
from tests.core.placement import shorthand
from tests.core.placement.machines import small_site

YAML = """\
version: 1
resources:
  - type: node
    count: 2
    with:
      - {type: slot, count: 1, label: task, with: [{type: core, count: 4}]}
tasks:
  - {command: [app], slot: task, count: {per_slot: 1}}
attributes:
  system: {duration: 90.5, cwd: /home/ana}
"""


def test_yaml_and_json_read_alike_however_they_were_saved():
    text = json.dumps(shorthand.jobspec("node:2(slot:1(core:4))", 91))
    expected = jobspec.read(text)
    assert expected[1] == 91
    quoted = YAML.replace("count: 2", "count: '2'")
    for saved in (YAML, quoted, "\ufeff" + YAML.replace("\n", "\r\n"), "\ufeff\n" + text):
        assert jobspec.read(saved) == expected


def test_no_duration_and_a_duration_of_zero_are_alike():
    document = shorthand.jobspec("node:1!", 0)
    assert jobspec.from_document(document)[1] is None
    assert jobspec.from_document(document | {"attributes": None})[1] is None


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("version: 1", "version: 0", "version"),
        ("count: 2", "count: 0", "count must be 1 or more"),
        ("count: 2", "count: {min: 1, max: 8, operator: '^', operand: 2}", "never grows"),
        ("count: 2", "amount: 2", r"unknown field `amount` - at `\$.resources\[0\]`"),
        ("label: task, ", "", "needs a label"),
        ("count: 4", "count: 4, exclusive: false", "in a slot is exclusive"),
        ("count: 4}", "count: 4}, {type: core, count: 1}", "differ in type"),
        ("90.5", "-1", "duration must be"),
        ("cwd: /home/ana", "constraints: {rank: ['0']}", "Did you mean 'ranks'"),
        ("cwd: /home/ana", "constraints: {ranks: ['3-1']}", "not a set of ids"),
        ("cwd: /home/ana", "constraints: {hostlist: ['n[1-900000]']}", "more than 500,000 hosts"),
        ("tasks:", "tasks: ]", "line 7"),
    ],
)
def test_a_mistake_is_named(old, new, complaint):
    with pytest.raises(Refusal, match=complaint):
        jobspec.read(YAML.replace(old, new))


def test_nesting_is_limited():
    def nested(depth):
        return json.dumps(shorthand.jobspec("rack:1(" * (depth - 1) + "core:1" + ")" * (depth - 1)))

    assert len(list(jobspec.read(nested(16))[0].walk())) == 16
    with pytest.raises(Refusal, match="more than 16 levels"):
        jobspec.read(nested(17))
    with pytest.raises(Refusal, match="levels deep"):
        jobspec.read('{"resources":' + '[{"with":' * 50_000 + "[]" + "}]" * 50_000 + "}")


def test_constraints_combine_and_a_wide_range_of_ranks_is_not_expanded():
    ranks, hosts = {"ranks": ["1-4000000000"]}, {"not": [{"hostlist": ["n[2-3]"]}]}
    constraints = {"and": [ranks, hosts, {"properties": ["^nvlink"]}]}
    wanted, _ = jobspec.from_document(shorthand.jobspec("node:1..!", constraints=constraints))
    assert Calendar(small_site()).ideal(wanted).nodes == ("n1", "n4")
