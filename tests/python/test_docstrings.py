"""Every public name says what it is for."""

import functools
import importlib
import inspect
from pathlib import Path
from types import FunctionType

import pytest

import planum

PACKAGE = Path(planum.__file__).parent
METHODS_AND_PROPERTIES = (
    FunctionType,
    classmethod,
    staticmethod,
    property,
    functools.cached_property,
)


def public_modules():
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(part.startswith("_") for part in parts):
            yield ".".join(("planum", *parts))


def import_or_skip(name):
    if name.startswith("planum.distributed"):
        pytest.importorskip("planum.distributed", exc_type=ImportError)
    try:
        return importlib.import_module(name)
    except ImportError as error:
        missing = {getattr(cause, "name", None) for cause in (error, error.__cause__)}
        if missing & {"torch", "jax", "scipy", "mpi4py"}:
            pytest.skip(f"{name} needs what is not installed: {error}")
        raise


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "planum"


def is_native(value):
    """What C++ defines has its docstring there, and always at least a signature."""
    return any(type(each).__module__ == "nanobind" for each in (value, getattr(value, "fget", 0)))


def has_docstring(value):
    # A dataclass or a named tuple without one is given its signature.
    text = (value.__doc__ or "").strip()
    return bool(text) and not (inspect.isclass(value) and text.startswith(f"{value.__name__}("))


def undocumented_members(cls):
    """An override may rely on the docstring of what it overrides, as `help` does."""
    for name in dir(cls):
        owners = [base for base in cls.__mro__ if name in vars(base) and is_ours(base)]
        if name.startswith("_") or not owners:
            continue
        first = vars(owners[0])[name]
        is_checked = isinstance(first, METHODS_AND_PROPERTIES) and not is_native(first)
        if is_checked and not any(has_docstring(getattr(base, name)) for base in owners):
            yield f"{owners[0].__module__}.{owners[0].__name__}.{name}"


def public_names(module):
    """Those of `__all__`; without one, all that the module defines without an underscore."""
    if hasattr(module, "__all__"):
        return module.__all__
    return [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    ]


def undocumented(module):
    if not has_docstring(module):
        yield module.__name__
    for name in public_names(module):
        value = getattr(module, name)
        if callable(value) and not is_native(value) and not has_docstring(value):
            yield f"{module.__name__}.{name}"
        if inspect.isclass(value):
            yield from undocumented_members(value)


@pytest.mark.parametrize("name", list(public_modules()))
def test_public_names_have_docstrings(name):
    assert sorted(set(undocumented(import_or_skip(name)))) == []
