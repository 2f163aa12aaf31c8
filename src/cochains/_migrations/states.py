"""The states that pickles of earlier releases hold, in today's terms."""

from typing import Any

from .versions import VERSIONS, Content, refuse_newer

_RENAMED_SLOTS = {"_marks": "_attachments"}
_ADDED_TO_MESHES = ("_attachments", "_regions", "_nodes")


def versioned_slots(attributes: Content | None, slots: Content) -> Content:
    """The state of a complex, a mesh, a chain or a cochain."""
    return {"version": VERSIONS["slots"], "slots": slots, "attributes": attributes}


def upgraded_slots(state: Any, name: str) -> Content:
    """The attributes to set. Version 1 had Python's default state, a pair of dictionaries."""
    if isinstance(state, dict):
        refuse_newer(state["version"], "slots", f"This pickled {name}")
        state = state["attributes"], state["slots"]
    slots = {_RENAMED_SLOTS.get(key, key): v for key, v in ((state[0] or {}) | state[1]).items()}
    return {key: {} for key in _ADDED_TO_MESHES if "_points" in slots} | slots


def versioned_estimator(state: Content) -> Content:
    return {**state, "_format_version": VERSIONS["estimator"]}


def upgraded_estimator(state: Content, defaults: Content) -> Content:
    """Parameters that are newer than the pickle get their defaults."""
    state = defaults | state
    refuse_newer(state.pop("_format_version", 1), "estimator", "This pickled estimator")
    return state
