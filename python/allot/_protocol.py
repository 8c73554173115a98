"""The messages of the program allot, which the Go package policy/gym describes."""

import json
import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from allot._process import AllotError, Process

PROTOCOL = 1

RESET = b"R"
STEP = b"S"
QUESTION = b"?"

KEEP_SEED = -1

STATUS = np.dtype(
    [
        ("reward", np.float64),
        ("now_s", np.float64),
        ("jobs", np.int32),
        ("first_job", np.int32),
        ("terminated", np.bool_),
        ("truncated", np.bool_),
        ("illegal_action", np.bool_),
        ("action_mask", np.int8, 61),
    ]
)

# Features are shares and scaled logarithms, which stay far inside this bound.
FEATURE_BOUND = 100.0

# Agents explore within this bound. An output beyond it is used as it is.
OUTPUT_BOUND = 4.0

Observation = NDArray[np.float32]
Info = dict[str, Any]


class Protocol:
    """Reads a child's greeting, and then its frames, each of which has a step of every environment."""

    def __init__(self, process: Process, envs: int) -> None:
        greeting = _read_greeting(process)
        self.process = process
        self.envs = envs
        self.feature_names: list[str] = greeting["features"]
        self.output_names: list[str] = greeting["outputs"]
        self.notes: list[str] = greeting.get("notes", [])
        self.folder: str = greeting.get("folder", "")
        self.choices: int = greeting.get("choices", 0)
        self.action_shape = tuple(greeting.get("action_shape", ()))
        self.observation_shape = tuple(greeting["observation_shape"])

        self.info_keys = ["now_s", "jobs", "first_job"]
        if self.choices:
            self.info_keys += ["illegal_action", "action_mask"]
        self._status_bytes = envs * STATUS.itemsize
        self._frame_bytes = self._status_bytes + envs * 4 * math.prod(self.observation_shape)

    def observation_space(self) -> spaces.Box:
        """Return the space of one environment's observations."""
        return spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, self.observation_shape, np.float32)

    def action_space(self) -> spaces.Space[Any]:
        """Return the space of one environment's actions."""
        if self.choices:
            return spaces.Discrete(self.choices)
        return spaces.Box(-OUTPUT_BOUND, OUTPUT_BOUND, self.action_shape, np.float32)

    def encode(self, actions: ArrayLike, batch: tuple[int, ...] = ()) -> bytes:
        """Return the bytes of one action or of a batch. A wrong action would end the child, so raise."""
        array = np.asarray(actions, np.float32)
        if array.shape != batch + self.action_shape:
            raise ValueError(f"the action has the shape {array.shape}, not {batch + self.action_shape}")
        if self.choices:
            if not set(array.ravel().tolist()).issubset(range(self.choices)):
                raise ValueError(f"an action must be a whole number below {self.choices}, not {actions!r}")
        elif not np.isfinite(array).all():
            raise ValueError("the action holds a number that is not finite")
        return array.tobytes()

    def reset(self, seeds: list[int | None]) -> tuple[NDArray[np.void], Observation]:
        """Start an episode in each environment. Where a seed is None, the earlier seed goes on."""
        numbers = [KEEP_SEED if seed is None else int(seed) % 2**63 for seed in seeds]
        return self.exchange(RESET + np.array(numbers, np.int64).tobytes())

    def exchange(self, request: bytes) -> tuple[NDArray[np.void], Observation]:
        """Send a request, and return the frame that answers it."""
        try:
            self.process.send(request)
            return self.read_frame()
        except BaseException:
            # After Ctrl-C, the next request would get the answer to this one.
            self.process.close("it was interrupted in the middle of a step; make a new environment")
            raise

    def read_frame(self) -> tuple[NDArray[np.void], Observation]:
        """Return the statuses and the observations of the next frame, in memory of their own."""
        frame = np.empty(self._frame_bytes, np.uint8)
        self.process.receive(frame.data)
        statuses = np.ndarray(self.envs, STATUS, frame)
        observations = np.ndarray((self.envs, *self.observation_shape), np.float32, frame, self._status_bytes)
        return statuses, observations

    def unpack(self, statuses: NDArray[np.void]) -> tuple[float, bool, bool, Info]:
        """Return the reward, terminated, truncated and the info of a frame with one environment."""
        fields: Any = statuses.item()
        reward, now, jobs, first_job, terminated, truncated, illegal, mask = fields
        info = {"now_s": now, "jobs": jobs, "first_job": first_job}
        if self.choices:
            info.update(illegal_action=illegal, action_mask=mask)
        return reward, terminated, truncated, info


def _read_greeting(process: Process) -> dict[str, Any]:
    line = bytearray()
    byte = bytearray(1)
    while byte != b"\n":
        process.receive(memoryview(byte))
        line += byte
    greeting: dict[str, Any] = json.loads(line)
    if greeting["protocol"] != PROTOCOL:
        process.close()
        raise AllotError(
            f"the program allot speaks protocol {greeting['protocol']}, and this package speaks {PROTOCOL}; "
            "install both from the same commit"
        )
    return greeting
