"""`python -m cochains`, which is also how `torchrun -m` starts the command."""

import sys

from ._cli import main

sys.exit(main())
