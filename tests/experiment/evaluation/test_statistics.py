import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import special, stats

import lab
from lab.experiment.evaluation.statistics import (
    average,
    estimate_difference,
    estimate_mean,
    holm,
)
from tests.experiment.talks import run, talks

TRIALS = 2500
WORLDS = {
    # The usual size of a conversation and its spread, each pipeline's log-odds, and their spread.
    "conversations differ": (20, 0.6, 0.3, 0.8, 0.8),
    "one may dwarf the rest": (20, 1.3, 0.0, 0.3, 0.6),
    "most are easy and a few hard": (80, 0.6, 1.2, 1.8, 1.2),
    "few questions near the ceiling": (4, 0.6, 2.5, 3.0, 0.3),
}


def simulated(world, conversations, random):
    """Two pipelines' hits and misses on conversations of unequal size."""
    size, size_spread, old, new, spread = WORLDS[world]
    sizes = np.ceil(random.lognormal(np.log(size), size_spread, conversations)).astype(int)
    owner = np.repeat(np.arange(conversations), sizes)
    shared, own = random.normal(0, spread / 2**0.5, (2, conversations))[:, owner]
    other = random.normal(0, spread / 2**0.5, conversations)[owner]
    luck = random.logistic(size=len(owner))  # The same questions are hard for both.
    return owner, 1.0 * (new + shared + own > luck), 1.0 * (old + shared + other > luck)


def true_means(world):
    *_, old, new, spread = WORLDS[world]
    effects = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000, scale=spread)
    return special.expit(new + effects).mean(), special.expit(old + effects).mean()


def holds(ends, truth):
    return ends[0] <= truth <= ends[1]


@pytest.mark.slow
@pytest.mark.parametrize("conversations", [2, 3, 4, 10, 50])
@pytest.mark.parametrize("world", WORLDS)
def test_the_intervals_cover_what_they_claim_and_the_test_agrees(world, conversations):
    random, (true_new, true_old) = np.random.default_rng(conversations), true_means(world)
    scores = differences = 0
    for _ in range(TRIALS):
        owner, new, old = simulated(world, conversations, random)
        gain = estimate_difference(owner, new, old)
        ends = gain.interval
        scores += holds(estimate_mean(owner, new).interval, true_new)
        differences += holds(ends, true_new - true_old)
        assert (gain.p_value < 0.05) == (not holds(ends, 0))
    print(f"\n{world}, {conversations}: {scores / TRIALS:.1%} and {differences / TRIALS:.1%}")
    assert min(scores, differences) >= 0.93 * TRIALS
    if conversations == 50 and world == "conversations differ":
        assert max(scores, differences) <= 0.975 * TRIALS, "They are wider than they need be."


def test_the_mean_of_several_datasets_is_covered():
    random, covered = np.random.default_rng(0), 0
    truth = np.mean([true_means(world)[0] for world in WORLDS])
    for _ in range(500):
        samples = [simulated(world, 10, random)[:2] for world in WORLDS]
        covered += holds(average([estimate_mean(*sample) for sample in samples])[1:], truth)
    assert covered >= 0.93 * 500


def test_with_conversations_of_one_size_it_is_students_t_on_their_means():
    random = np.random.default_rng(1)
    old, new = random.normal(0, 1, (2, 6, 1)) + random.normal(0, 0.1, (2, 6, 20))
    expected = stats.ttest_rel(new.mean(axis=1), old.mean(axis=1))
    gain = estimate_difference(np.repeat(range(6), 20), new.ravel(), old.ravel(), shares=False)
    assert gain.p_value == pytest.approx(expected.pvalue)
    assert gain.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_a_detectable_difference_is_detected_four_times_in_five():
    random, owner = np.random.default_rng(2), np.repeat(range(10), 5)

    def gain(size):
        values = size + random.normal(0, 1, 10)[owner] + random.normal(0, 1, 50)
        return estimate_difference(owner, values, np.zeros(50), shares=False)

    size = np.mean([gain(0).detectable for _ in range(300)])
    assert np.mean([gain(size).p_value < 0.05 for _ in range(600)]) == pytest.approx(0.8, abs=0.06)


def test_questions_of_one_conversation_are_not_independent_evidence():
    values = np.repeat([0.0, 1, 0, 1], 100)
    assert estimate_mean(np.repeat(range(4), 100), values).interval == (0, 1)
    alone = estimate_mean(np.zeros(400, int), values)
    assert alone.interval == pytest.approx((0.45, 0.55), abs=0.01)


def test_a_perfect_score_on_a_few_questions_is_not_certain():
    low, high = estimate_mean(np.repeat(range(3), 4), np.ones(12)).interval
    assert low < stats.binomtest(12, 12).proportion_ci().low and high == 1


def test_one_question_has_no_interval_and_nor_has_a_constant_count():
    assert np.isnan(estimate_mean(np.zeros(9, int), np.ones(9), shares=False).interval).all()
    assert np.isnan(estimate_mean(np.array([0]), np.array([1.0])).interval).all()


@given(
    st.lists(st.tuples(st.integers(0, 4), *[st.integers(0, 4)] * 2), min_size=2),
    st.sampled_from([0.1, 0.25, 300]),
)
def test_an_interval_holds_its_mean_and_agrees_with_its_test(rows, scale):
    owner, new, old = np.array(rows).T
    gain = estimate_difference(owner, scale * new, scale * old, shares=scale < 1)
    assume(gain.spreads)
    low, high = gain.interval
    assert low - 1e-9 <= gain.mean <= high + 1e-9
    assert (gain.p_value < 0.05) == (not low <= 0 <= high)
    mirrored = estimate_difference(owner, scale * old, scale * new, shares=scale < 1)
    assert mirrored.interval == pytest.approx((-high, -low))


def test_holm_by_hand():
    adjusted = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))
    np.testing.assert_allclose(adjusted, [0.03, np.nan, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 1), min_size=1))
def test_holm_lies_between_no_correction_and_bonferroni(values):
    p = np.array(values)
    assert ((p <= holm(p)) & (holm(p) <= np.minimum(1, p * len(p)))).all()


def test_each_pipeline_is_tested_against_the_baseline():
    nothing = lab.pipeline("bm25") >> lab.step(lambda hits: hits[:0])
    result = run({"none": nothing, "base": "bm25", "same": "bm25"}, talks(8), baseline="base")
    none, base, same = (row for _, row in result.scores.iterrows())
    assert none["delta_low"] < none["delta"] == -0.75 < none["delta_high"] < 0
    assert none["p_holm"] == 2 * none["p"] < 0.001
    assert same[["delta", "p", "p_holm"]].tolist() == [0, 1, 1]
    assert base[["delta", "delta_low", "detectable", "p"]].isna().all()
    home = result.by_category.query("pipeline == 'base' and category == 'home'")
    assert home[["n", "conversations", "mean"]].to_numpy().tolist() == [[16, 8, 0.5]]
