"""The one error that users are meant to see."""


class MindgaugeError(Exception):
    """Bad input or set-up. The message says where, what, and what to do; commands print it and exit 2."""
