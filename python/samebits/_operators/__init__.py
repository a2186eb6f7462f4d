"""The operators. The build writes `plain`, and the other modules are written by hand."""

# ruff: noqa: F403

from .arrangement import *
from .elementwise import *
from .plain import *
from .products import *
from .reductions import *
from .sampling import *
from .signals import *
