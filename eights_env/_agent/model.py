"""A Stable-Baselines3 model as an agent. It is known by its members, so nothing here imports PyTorch."""

import inspect
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eights_env import history as events
from eights_env import observation
from eights_env._agent.faults import require_turn
from eights_env._support import InputError
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS

_STOCK_POLICIES = "sb3_contrib.common.maskable.policies"


class Model(Protocol):
    def predict(self, observation: Any) -> Any: ...


def is_model(candidate: object) -> bool:
    """Return whether this is a Stable-Baselines3 model, or the policy of one."""
    policy = getattr(candidate, "policy", candidate)
    return all(hasattr(policy, name) for name in ("observation_space", "obs_to_tensor", "predict"))


class ModelAgent:
    """Takes the likeliest legal action, by the weights that the model has at that moment.

    It is given int8 observations, and passes them on in the form that the model was trained on.
    """

    def __init__(self, model: Any, name: str) -> None:
        self._policy, self.name = getattr(model, "policy", model), name
        space = self._policy.observation_space
        self._keys = tuple(getattr(space, "spaces", ()))
        boxes = (
            dict(space.spaces) if isinstance(getattr(space, "spaces", None), dict) else {"observation": space}
        )
        shapes = {key: box.shape or (0,) for key, box in boxes.items()}
        versions = {(size,): version for version, size in enumerate(observation.SIZES, 1)}
        self.observation_version = versions.get(shapes.get("observation", ()), 1)
        self.history: int = shapes.get("history", (0,))[0]
        layout = observation.layout(self.observation_version)
        wanted = {
            "observation": (layout.size,),
            "action_mask": (NUM_ACTIONS,),
            "history": (self.history, len(events.FIELDS)),
        }
        fits = "observation" in shapes and shapes.items() <= wanted.items()
        if not fits or getattr(self._policy.action_space, "n", 0) != NUM_ACTIONS:
            raise InputError(
                f"{name} was not trained on this game: it must observe "
                f"{' or '.join(map(str, observation.SIZES))} numbers and choose among {NUM_ACTIONS} actions"
            )
        if hasattr(self._policy, "lstm_actor"):
            raise InputError(f"{name} is recurrent: wrap it in a bot whose act_batch takes slots and starts")
        self._takes_masks = "action_masks" in inspect.signature(self._policy.predict).parameters
        self._normalizer = None if model is self._policy else model.get_vec_normalize_env()
        # Its last observation in training is the only trace that a saved model keeps of a wrapper.
        last = None if self._normalizer else getattr(model, "_last_obs", None)
        last = last.get("observation") if isinstance(last, dict) else last
        self._scaled = _is_scaled(boxes["observation"], last, layout.high, name)

    def __deepcopy__(self, memo: object) -> Self:
        """Return itself: it has no memory, and PyTorch cannot copy a policy that has just learned."""
        return self

    def reset(self, seed: int | None = None) -> None:
        """Do nothing, since it makes no random choices."""

    def act(self, view: View) -> int:
        require_turn(view)
        past = events.from_view(view, self.history)[None] if self.history else None
        return int(self.act_batch(view.observation[None], view.action_mask[None], past)[0])

    def act_batch(
        self, observations: ArrayLike, masks: ArrayLike, history: NDArray[np.int8] | None = None
    ) -> NDArray[np.int64]:
        """Return (n,) actions, with -1 where none is legal. `history` is (n, length, fields), if it takes one."""
        if self.history and history is None:
            raise InputError(f"{self.name} observes the last {self.history} events: pass them as history")
        obs, legal = observation.checked_batch(observations, masks)
        obs = observation.layout(self.observation_version).converted(obs, self.name)
        vectors = observation.scaled(obs) if self._scaled else obs
        parts = {"observation": vectors, "action_mask": legal, "history": history}
        given = {key: parts[key] for key in self._keys} or vectors
        if self._normalizer:
            given = self._normalizer.normalize_obs(given)
        return np.where(legal.any(axis=1), self._likeliest(given, legal != 0), -1).astype(np.int64)

    def _likeliest(self, given: Any, legal: NDArray[np.bool_]) -> Any:
        policy = self._policy
        is_stock = type(policy).__module__ == _STOCK_POLICIES and policy.share_features_extractor
        if self._takes_masks and not is_stock:
            return policy.predict(given, deterministic=True, action_masks=legal)[0]
        policy.set_training_mode(False)
        tensor, _ = policy.obs_to_tensor(given)
        if is_stock:  # its `predict` builds and checks three distributions, which costs more than the network
            scores = policy.action_net(policy.mlp_extractor.forward_actor(policy.extract_features(tensor)))
        elif hasattr(policy, "q_net"):
            scores = policy.q_net(tensor)
        else:
            scores = policy.get_distribution(tensor).distribution.logits
        return np.where(legal, scores.detach().cpu().numpy(), -np.inf).argmax(axis=1)


def _is_scaled(box: Any, last: NDArray[Any] | None, high: NDArray[np.int8], name: str) -> bool:
    """Return whether it learned from our float32 observations or from raw ones, and refuse any other kind."""
    scaled = bool(box.dtype.kind == "f" and (box.low == 0).all() and (box.high == 1).all())
    known = scaled or bool((box.low <= 0).all() and (box.high >= high).all())
    if known and last is not None:
        raw = last * high if scaled else last
        known = bool((raw >= 0).all() and np.allclose(raw, np.round(raw), atol=1e-3))
    if not known:
        raise InputError(
            f"{name} learned from observations that a wrapper had rescaled, and would play badly on ours. "
            "Load it in Python with its VecNormalize as env and pass the model, or write a bot that rescales "
            'them; observations="float32" needs neither'
        )
    return scaled
