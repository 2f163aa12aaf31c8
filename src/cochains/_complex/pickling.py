"""The state that pickles and copies hold: arrays and built-in containers, with a version."""

from typing import Any

from cochains._migrations.states import upgraded_slots, versioned_slots


class PlainState:
    """Pickles slots so that no class of a private module is named."""

    __slots__ = ()

    def __getstate__(self) -> dict[str, Any]:
        state: Any = object.__getstate__(self)
        return versioned_slots(state[0], _plain(state[1]))

    def __setstate__(self, state: Any) -> None:
        for name, value in upgraded_slots(state, type(self).__name__).items():
            setattr(self, name, value)
        self._restore()

    def _restore(self) -> None:
        """Give plain tuples their names again."""


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
