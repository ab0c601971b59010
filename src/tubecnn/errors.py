"""The error that users are meant to read."""

CHECKPOINT_REMEDY = "Pass the model.ckpt that `tubecnn train` wrote."


class UserError(Exception):
    """A problem with the input or the settings; the message names the cause and the remedy."""
