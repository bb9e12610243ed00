from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.core.placement import bits

runs = st.lists(
    st.builds(lambda n, more: range(n, n + more), st.integers(0, 2000), st.integers(1, 300))
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(runs)
def test_a_set_gives_back_its_members_in_either_order(runs):
    numbers = {number for run in runs for number in run}
    made = bits.set_of(numbers)
    assert made == sum(1 << number for number in numbers)
    assert list(bits.members(made)) == sorted(numbers)
    assert list(bits.descending(made)) == sorted(numbers, reverse=True)
