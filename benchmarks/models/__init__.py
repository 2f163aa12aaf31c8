"""Our presets beside graph networks, a fingerprint forest and a constant, on identical splits."""
