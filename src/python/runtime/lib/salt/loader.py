"""Brine has one set of each kind, whichever settings are given."""

from typing import Any

from brine_host import loader, scope


def minion_mods(*_args: Any, **_kwargs: Any) -> Any:
    return loader.salt_functions


def utils(*_args: Any, **_kwargs: Any) -> Any:
    return loader.utilities


def grains(*_args: Any, **_kwargs: Any) -> Any:
    return scope.grains.copy()


def render(*_args: Any, **_kwargs: Any) -> Any:
    """Only for salt.template, which leaves the renderers to Brine."""
    return {}
