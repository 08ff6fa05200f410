"""PySide6 objects behind PythonQt's rules. Where the two cannot be made to agree, this refuses."""

import enum
import inspect
import sys
import types
from functools import cache

import numpy as np
import shiboken6
from PySide6 import QtCore

from SlicerHost import faults


class Flag(int):
    """An int, as PythonQt's enums are, that remembers which enum PySide wants."""

    def __new__(cls, value, kind):
        flag = super().__new__(cls, value)
        flag.kind = kind
        return flag

    def __or__(self, other):
        return Flag(int(self) | int(other), self.kind)

    def __and__(self, other):
        return Flag(int(self) & int(other), self.kind)


def wrap(value):
    if isinstance(value, enum.Enum):
        return Flag(value.value, type(value))
    if isinstance(value, list | tuple):
        return tuple(map(wrap, value))
    if isinstance(value, type):
        return Class(value)
    return Proxy(value) if isinstance(value, shiboken6.Object) else value


def unwrap(value):
    if isinstance(value, Proxy):
        real = object.__getattribute__(value, "_real")
        if not shiboken6.isValid(real):
            raise ValueError("Trying to access a destroyed object")
        return real
    if isinstance(value, Flag):
        return value.kind(int(value))
    if isinstance(value, list | tuple):
        return [unwrap(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def method(function, name=""):
    def call(*arguments, **keywords):
        if keywords:
            raise ValueError("PythonQt takes no keyword arguments")
        if name == "setText":
            arguments = map(str, arguments)
        return wrap(function(*map(unwrap, arguments)))

    return call


class Class:
    def __init__(self, real):
        self._real = real

    def __call__(self, *arguments, **keywords):
        return method(self._real)(*arguments, **keywords)

    def __getattr__(self, name):
        value = getattr(self._real, name)
        return method(value) if callable(value) and not isinstance(value, type) else wrap(value)


def _slot(function, most):
    """PythonQt gives a function as many of the signal's arguments as it names, and swallows what it raises."""
    count = most
    if isinstance(function, types.FunctionType | types.MethodType):
        code = function.__code__
        if not code.co_flags & inspect.CO_VARARGS:
            count = min(most, code.co_argcount - isinstance(function, types.MethodType))

    def deliver(*arguments):
        try:
            function(*wrap(arguments[:count]))
        except Exception:
            sys.excepthook(*sys.exc_info())

    # PySide chooses among a signal's overloads by the number of arguments that the receiver takes.
    return (lambda: deliver(), lambda a: deliver(a), lambda a, b: deliver(a, b))[most]


@cache
def _signals(kind):
    meta = kind.staticMetaObject
    members = (meta.method(n) for n in range(meta.methodCount()))
    return [m.methodSignature().data().decode() for m in members if m.methodType() == QtCore.QMetaMethod.Signal]


def _connect(real, signature, function):
    signature = signature.replace(" ", "")
    slot = _slot(function, 0 if signature.endswith("()") else signature.count(",") + 1)
    if signature in getattr(real, "SIGNALS", {}):
        getattr(real, real.SIGNALS[signature]).connect(slot)
    elif signature in _signals(type(real)):
        QtCore.QObject.connect(real, QtCore.SIGNAL(signature), slot)
    else:
        faults.note(f"{type(real).__name__} has no signal {signature}")
        return False
    return True


def _property(real, name):
    if isinstance(real, QtCore.QObject):
        index = real.metaObject().indexOfProperty("objectName" if name == "name" else name)
        if index >= 0:
            return real.metaObject().property(index)
    return None


class Proxy:
    __slots__ = ("_real",)

    def __init__(self, real):
        object.__setattr__(self, "_real", real)

    def __getattr__(self, name):
        real = unwrap(self)
        if found := _property(real, name):
            return wrap(real.property(found.name()))
        if name.startswith("_") or name in getattr(real, "FOR_TESTS", ()):
            raise AttributeError(name)
        if isinstance(real, QtCore.QObject):
            if name == "connect":
                return lambda signature, function: _connect(real, signature, function)
            if name == "className":
                return real.metaObject().className
            if overloads := [signature for signature in _signals(type(real)) if signature.startswith(f"{name}(")]:
                return types.SimpleNamespace(connect=lambda function: _connect(real, overloads[0], function))
        value = getattr(real, name)
        return method(value, name) if callable(value) and not isinstance(value, type) else wrap(value)

    def __setattr__(self, name, value):
        real = unwrap(self)
        found = _property(real, name)
        if found is None or not found.isWritable():
            raise AttributeError(f"{type(real).__name__} has no writable property {name}")
        value = unwrap(value)
        value = {"bool": bool, "QString": str}.get(found.typeName(), lambda same: same)(value)
        if not real.setProperty(found.name(), value):
            raise AttributeError(f"{name} does not take {value!r}")

    def __bool__(self):
        real = self._real
        return shiboken6.isValid(real) and (
            not real.inherits("QLayout") or real.count() > 0 if hasattr(real, "inherits") else True
        )

    def __eq__(self, other):
        return isinstance(other, Proxy) and self._real is other._real

    def __hash__(self):
        return id(self._real)


def module(name, classes):
    """A module with only these classes, so that a panel cannot use one that nobody has checked."""
    made = types.ModuleType(name)
    vars(made).update({key: Class(real) for key, real in classes.items()})
    sys.modules[name] = made
    return made
