"""What users are meant to read."""

CHECKPOINT_REMEDY = "Pass the model.ckpt that `tubecnn train` wrote."


class UserError(Exception):
    """A problem with the input or the settings; the message names the cause and the remedy."""


def printable(text: str) -> str:
    """Control characters in a name could steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
