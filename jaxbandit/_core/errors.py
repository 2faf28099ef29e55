"""The errors and warnings that speak to a user. Any other exception is a bug, or the system's."""

import inspect
import warnings


class InputError(ValueError):
    """A fault in what the user gave. The message names the cause and the fix.

    >>> import jaxbandit as jb
    >>> try:
    ...     jb.policies.ETC(m=0)
    ... except jb.InputError as error:
    ...     print(error)
    m must be at least 1, got 0
    """

    __module__ = "jaxbandit"  # a traceback then shows the name that a program should use


class InputTypeError(InputError, TypeError):
    """An `InputError` about the type of an argument, and so a `TypeError` too."""

    __module__ = "jaxbandit"


class JaxbanditWarning(UserWarning):
    """The category of every warning that jaxbandit gives, by which a program can filter them.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", JaxbanditWarning)
    """


def warn(message: str) -> None:
    """The warning points at the user's line, however deep in the package it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("jaxbandit."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, JaxbanditWarning, stacklevel=level)
