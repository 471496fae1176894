"""Refusals: the errors that a user can put right. Any other exception is a bug, and keeps its traceback."""


class RefusedError(ValueError):
    """Its message names the cause and, where there is one, the remedy."""


class InputError(RefusedError):
    """A message, file, taxonomy change or argument is invalid."""


class SettingsError(RefusedError):
    """A setting is unknown or impossible, or does not fit the servers or the stored state."""
