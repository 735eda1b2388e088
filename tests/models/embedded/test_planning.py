from hypothesis import given
from hypothesis import strategies as st

from mindgauge.models.embedded.planning import Prefixes, choose_batch

SYSTEM = tuple(range(100, 130))


def test_prompts_of_like_length_run_together_and_a_far_longer_one_waits():
    assert sorted(choose_batch([100, 900, 104, 98], limit=64, expected=32, room=9999)) == [0, 2, 3]


def test_for_one_word_answers_a_small_difference_in_length_is_not_worth_a_batch():
    assert choose_batch([100, 120], limit=64, expected=3, room=9999) == [0]


@given(st.lists(st.integers(5, 3000), min_size=1, max_size=32), st.integers(1, 500), st.integers(1, 4000))
def test_a_batch_holds_the_oldest_prompt_and_fits_its_room(lengths, limit, room):
    batch = choose_batch(lengths, limit=limit, expected=limit, room=room)
    assert 0 in batch
    assert len(set(batch)) == len(batch)
    assert batch == [0] or sum(lengths[index] + limit for index in batch) <= room


def test_samples_of_one_prompt_read_it_once_and_do_not_keep_it():
    samples = [tuple(range(200))] * 4
    assert Prefixes().choose(samples, samples) == (tuple(range(198)), False)


def test_a_prefix_that_all_prompts_share_is_kept_for_later_ones():
    prefixes = Prefixes()
    prompts = [(*SYSTEM, n, n, n) for n in range(4)]
    assert prefixes.choose(prompts[:1], prompts[:3]) == (SYSTEM, True)
    assert prefixes.choose(prompts[3:], prompts[3:]) == (SYSTEM, True)
    assert prefixes.choose([(1, 2, 3)], [(1, 2, 3)])[0] == ()


def test_what_is_kept_stays_small_however_many_system_messages_there_are():
    prefixes, kept = Prefixes(), set()
    for system in range(100):
        prompts = [(system, *SYSTEM, n, n, n) for n in range(3)]
        prefix, keep = prefixes.choose(prompts[:1], prompts)
        assert prompts[0][: len(prefix)] == prefix
        kept |= {prefix} if keep else set()
    assert 0 < sum(map(len, kept)) <= 512
