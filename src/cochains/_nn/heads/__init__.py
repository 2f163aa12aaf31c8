"""One file for each kind of target; see `Head`."""
