from tenure.core.gangs.selectors import NodeTerm, Port, Requirement, Taint, Toleration, only_node

GPU_ONLY = Taint("gpu", "NoSchedule", "a100")


def test_not_in_and_does_not_exist_match_a_node_without_the_label():
    assert Requirement("zone", "NotIn", ("a",)).is_met_by({})
    assert Requirement("zone", "DoesNotExist").is_met_by({})
    assert not Requirement("zone", "Exists").is_met_by({})


def test_greater_than_compares_numbers_and_matches_nothing_else():
    newer = Requirement("year", "Gt", ("9",))
    assert newer.is_met_by({"year": "10"})
    assert not any(map(newer.is_met_by, ({"year": "9"}, {"year": "new"}, {})))


def test_an_empty_term_matches_no_node_and_a_field_matches_by_name():
    (term,) = only_node("n1")
    assert not NodeTerm().is_met_by("n1", {})
    assert (term.is_met_by("n1", {}), term.is_met_by("n2", {})) == (True, False)


def test_a_toleration_covers_by_key_value_and_effect_and_what_it_leaves_out_is_any():
    assert Toleration("gpu", value="a100").covers(GPU_ONLY)
    assert Toleration(operator="Exists").covers(GPU_ONLY)
    assert not Toleration("gpu", value="h100").covers(GPU_ONLY)
    assert not Toleration("gpu", "Exists", effect="NoExecute").covers(GPU_ONLY)


def test_a_port_with_no_address_clashes_on_every_address_of_its_protocol():
    assert Port("TCP/80").clashes_with(Port("TCP/80", "10.0.0.1"))
    assert not Port("TCP/80", "10.0.0.2").clashes_with(Port("TCP/80", "10.0.0.1"))
    assert not Port("UDP/80").clashes_with(Port("TCP/80"))
