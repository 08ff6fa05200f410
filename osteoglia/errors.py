"""The one error that users are meant to see."""


class InputError(Exception):
    """The input is refused. The message names the cause and the next step."""
