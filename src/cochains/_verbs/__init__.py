"""The operations that users call: each checks its arguments and asks the form or the cochain."""
