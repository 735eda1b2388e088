import pytest

from mindgauge.audit.findings import _on_chance


@pytest.mark.parametrize(("low", "words"), [(-0.29, "too small to show"), (0.05, "only a little better")])
def test_a_weak_judge_is_called_better_than_chance_only_if_the_interval_shows_it(low, words):
    (finding,) = _on_chance({"near_chance": False, "chance": {"same": 0.5, "kappa": {"mean": 0.27, "low": low}}})
    assert words in finding.text
