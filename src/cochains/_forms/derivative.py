from cochains._discrete.whitney import *  # noqa: F403

from .explicit import *  # noqa: F403
from .form import *  # noqa: F403
from .neural import *  # noqa: F403
