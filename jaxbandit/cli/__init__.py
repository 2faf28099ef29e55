"""The `jaxbandit` command."""

from jaxbandit.cli._app import main

__all__ = ["main"]
