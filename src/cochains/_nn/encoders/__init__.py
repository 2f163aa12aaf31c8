"""One file for each way to turn coordinates into features; see `Encoder`."""
