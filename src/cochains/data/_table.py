from cochains.io import Table as Table
from cochains.io import distinct_names as distinct_names
