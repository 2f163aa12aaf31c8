"""To and from the objects of other libraries."""
