"""The error that users are meant to read."""


class UserError(Exception):
    """A problem with the input or the settings; the message names the cause and the remedy."""
