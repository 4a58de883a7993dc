"""The base of errors that users cause and can mend."""

from hairspring._errors import UserError as UserError
