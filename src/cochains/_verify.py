from ._verbs.verification import Verification, verify  # noqa: F401
