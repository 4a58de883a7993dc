"""The base of errors that users cause and can mend."""


class UserError(Exception):
    """Its message names the cause and the remedy, so it is shown with no traceback."""
