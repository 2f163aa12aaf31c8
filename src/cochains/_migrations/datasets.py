"""The packed and the pickled data sets of earlier releases, in today's terms."""

from .versions import Content


def upgraded_index(index: Content) -> Content:
    """The content of a `dataset.json` of any version."""
    nothing: Content = {name: {} for name in ("crc32", "simplex_arrays", "member_arrays", "marks")}
    return nothing | {"channels": (), "task": None, "canonical": False} | index


def upgraded_dataset(state: Content) -> Content:
    """The fields of a pickled `Dataset` of any version."""
    return {"simplex_arrays": {}, "member_arrays": {}, "_marks": {}} | state
