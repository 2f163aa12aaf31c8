"""Edge lists, graph markup and TU folders."""
