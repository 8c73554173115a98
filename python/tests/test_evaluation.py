"""A Python policy is evaluated as Allot's own are, and an exported network plays as it does in Allot."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import SMALL, SMALL_FLAGS, no_preference, run_allot

import allot


def exported(policy: str) -> onnxruntime.InferenceSession:
    run_allot("export", "--policy", policy, "--out", "policy.onnx")
    return onnxruntime.InferenceSession("policy.onnx")


def test_the_exported_policy_gets_the_very_files_of_allot_eval() -> None:
    network = exported("builtin")

    def policy(observation: allot.Observation, info: object) -> allot.Observation:
        outputs: allot.Observation = network.run(None, {"features": observation[:, :-1]})[0]
        return outputs

    result = allot.evaluate(
        policy, "builtin", out="python", against=["fifo", "tuned"], allocations=True, max_jobs=5, **SMALL
    )
    printed = run_allot(
        "eval", "--policy=builtin", "--out=go", "--against=fifo,tuned", "--allocations", *SMALL_FLAGS
    )

    assert sorted(path.name for path in result.folder.iterdir()) == sorted(
        path.name for path in Path("go").iterdir()
    )
    for table in Path("go").glob("*.csv"):
        assert (result.folder / table.name).read_text() == table.read_text(), table.name
    assert str(result).replace("python/", "go/") == printed.strip()
    assert list(result.scores)[0] == "builtin"
    assert result.comparisons["fifo"].change == pytest.approx(
        result.scores["builtin"] / result.scores["fifo"] - 1
    )


def test_an_exported_window_agent_plays_as_it_does_in_allot() -> None:
    run_allot("train", "--agent=window", "--width=16", "--iterations=2", "--out=run", *SMALL_FLAGS)
    network = exported("run")

    def policy(observation: allot.Observation, info: allot.Info) -> int:
        logits = network.run(None, {"features": observation[np.newaxis]})[0][0]
        return int(np.where(info["action_mask"], logits, -np.inf).argmax())

    result = allot.evaluate(policy, actions="window", beside=["run"], against="none")
    assert result.scores["python"] == result.scores["run"]
    assert result.comparisons["run"].verdict == "tie"


def test_onnxruntime_gives_the_outputs_that_explain_shows() -> None:
    network = exported("builtin")
    names = network.get_modelmeta().custom_metadata_map
    jobs = json.loads(run_allot("explain", "--policy=builtin", "--at=20m", "--json", *SMALL_FLAGS))["jobs"]
    features = [[job["features"][name] for name in names["features"].split(",")] for job in jobs]
    outputs = [[job["outputs"][name] for name in names["outputs"].split(",")] for job in jobs]
    assert len(jobs) > 5
    np.testing.assert_allclose(network.run(None, {"features": features})[0], outputs, rtol=0, atol=1e-5)


def test_a_policy_that_draws_random_numbers_can_be_repeated() -> None:
    def score() -> float:
        rng = np.random.default_rng(0)
        result = allot.evaluate(lambda *_: rng.normal(size=(32, 6)), "+my, policy", against=[], **SMALL)
        assert not result.comparisons
        return result.scores["+my, policy"]

    assert score() == score()


def test_a_policys_exception_reaches_the_caller_and_leaves_no_files() -> None:
    with pytest.raises(ZeroDivisionError):
        allot.evaluate(lambda *_: 1 // 0, out="out", against="none", **SMALL)
    assert not Path("out").exists()


def test_results_are_not_replaced_without_force() -> None:
    allot.evaluate(no_preference, out="out", against="none", **SMALL)
    with pytest.raises(allot.AllotError, match="--force"):
        allot.evaluate(no_preference, out="out", against="none", **SMALL)
    assert (
        "again"
        in allot.evaluate(no_preference, "again", out="out", force=True, against="none", **SMALL).scores
    )
