"""The environments keep Gymnasium's rules."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import ENV, SMALL, no_preference

import allot


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("actions", ["bid", "window"])
@pytest.mark.parametrize("scenario", ["ps", "allreduce", "dl2", "pollux", "sia"])
def test_gymnasiums_checker_has_no_complaint(scenario: str, actions: str) -> None:
    with gymnasium.make(ENV, scenario=scenario, actions=actions, jobs=10) as env:
        check_env(env.unwrapped)


def test_a_seed_fixes_the_episodes_and_seeds_differ() -> None:
    def first_observations(seed: int | None) -> bytes:
        with gymnasium.make(ENV, **SMALL) as env:
            return b"".join(env.reset(seed=one)[0].tobytes() for one in (seed, None, None))

    assert first_observations(1) == first_observations(1)
    assert first_observations(1) != first_observations(2)
    assert first_observations(None) != first_observations(None)


def test_a_round_shows_every_job_in_pages() -> None:
    env = allot.AllotEnv(max_jobs=2, **SMALL)
    present = env.feature_names.index("present")
    observation, info = env.reset(seed=0)
    shown = most_jobs = 0
    terminated = False
    while not terminated:
        assert info["first_job"] == shown
        shown += int(observation[:, present].sum())
        most_jobs = max(most_jobs, info["jobs"])
        round_is_complete = shown == info["jobs"]
        observation, reward, terminated, truncated, info = env.step(no_preference(observation))
        assert (reward < 0) == round_is_complete and not truncated
        if round_is_complete:
            shown = 0
    assert most_jobs > 6
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(no_preference(observation))


def test_a_log_is_trained_on_without_its_last_fifth(tmp_path: Path) -> None:
    rows = [f"{i},{60 * i},{10**7 if i >= 40 else 100},1" for i in range(50)]
    log = tmp_path / "my jobs.csv"
    log.write_text("\n".join(["job_id,submit_s,duration_s,gpus", *rows]))
    env = allot.AllotEnv(scenario="allreduce", trace=log, nodes=1, gpus_per_node=4)
    assert any("Training part: 40 jobs" in note for note in env.notes)
    for seed in range(5):
        observation, info = env.reset(seed=seed)
        terminated = False
        while not terminated:
            observation, _, terminated, _, info = env.step(no_preference(observation))
        assert info["now_s"] < 10**5


@pytest.mark.parametrize("actions", ["bid", "window"])
def test_a_vector_plays_as_single_environments_do(actions: str) -> None:
    settings: dict[str, Any] = dict(SMALL, jobs=3, actions=actions, max_episode_steps=25)
    ours = gymnasium.make_vec(ENV, 5, **settings)
    theirs = gymnasium.make_vec(ENV, 5, vectorization_mode="sync", **settings)
    assert isinstance(ours, allot.AllotVectorEnv)
    assert ours.action_space == theirs.action_space
    np.testing.assert_equal(ours.reset(seed=7), theirs.reset(seed=7))
    ours.action_space.seed(0)
    endings = np.zeros(2)
    for _ in range(200):
        batch = ours.action_space.sample()
        step = ours.step(batch)
        np.testing.assert_equal(step, theirs.step(batch))
        endings += step[2].sum(), step[3].sum()
    assert endings.all(), "some episodes must terminate, and some must be truncated"


def test_seeds_may_be_numpys_integers() -> None:
    vector = allot.AllotVectorEnv(2, **SMALL)
    seeds: Any = np.arange(7, 9)
    np.testing.assert_equal(vector.reset(seed=seeds), vector.reset(seed=7))


def test_the_mask_says_which_actions_are_legal() -> None:
    env = allot.AllotEnv(actions="window", **SMALL)
    _, info = env.reset(seed=0)
    for step in range(100):
        np.testing.assert_equal(env.action_masks(), info["action_mask"] == 1)
        wanted = step % 2 == 0
        action = np.flatnonzero(env.action_masks() == wanted)[0]
        *_, info = env.step(action)
        assert info["illegal_action"] != wanted


@pytest.mark.parametrize(
    ("actions", "wrong", "says"),
    [
        ("bid", np.zeros(6), "shape"),
        ("bid", np.full((32, 6), np.nan), "not finite"),
        ("window", 61, "below 61"),
        ("window", 0.5, "whole number"),
    ],
)
def test_a_wrong_action_is_refused_and_does_no_harm(actions: str, wrong: float, says: str) -> None:
    env = allot.AllotEnv(actions=actions, **SMALL)
    env.reset()
    with pytest.raises(ValueError, match=says):
        env.step(wrong)
    env.step(env.action_space.sample())


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"scenario": "polux"}, "pollux"),
        ({"node": 3}, "--node"),
        ({"trace": "missing.csv"}, "missing.csv"),
        ({"actions": "window", "max_jobs": 5}, "only for bids"),
    ],
)
def test_a_wrong_setting_is_named(settings: dict[str, Any], says: str) -> None:
    with pytest.raises(allot.AllotError, match=says):
        gymnasium.make(ENV, **settings)
