"""The state that pickles and copies hold: arrays and built-in containers, with a version."""

from typing import Any

from cochains._migrations.aliases import RENAMED_SLOTS

# The release's state, version 1, was Python's default pair of dictionaries.
_VERSION = 2


class PlainState:
    """Pickles slots so that no class of a private module is named."""

    __slots__ = ()

    def __getstate__(self) -> dict[str, Any]:
        state: Any = object.__getstate__(self)
        return {"version": _VERSION, "slots": _plain(state[1]), "attributes": state[0]}

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            if state["version"] > _VERSION:
                raise ValueError(
                    f"Expected a pickled {type(self).__name__} of version {_VERSION} or earlier, "
                    f"got version {state['version']}. Upgrade cochains."
                )
            state = state["attributes"], state["slots"]
        for name, value in ((state[0] or {}) | state[1]).items():
            setattr(self, RENAMED_SLOTS.get(name, name), value)
        self._restore()

    def _restore(self) -> None:
        """Give plain tuples their names again."""


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
