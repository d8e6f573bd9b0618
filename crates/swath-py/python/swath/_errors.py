"""The exceptions that the compiler and its kernels raise. They pickle, so they come back from worker processes."""


class Error(Exception):
    """The base of Swath's own exceptions."""

    __module__ = "swath"
    location: tuple[str, int, int] | None = None
    """The file, line and column of the trap or of the first mistake."""


class CompileError(Error):
    """The source is wrong, or demands what the compiler cannot do. The message shows the lines concerned."""

    __module__ = "swath"


class UsageError(Error, ValueError):
    """The compiler refuses a name, binding, target or argument."""

    __module__ = "swath"


class UnavailableError(Error, RuntimeError):
    """This machine cannot do it: it lacks a CPU feature, a device or memory."""

    __module__ = "swath"


class Trap(Error, RuntimeError):
    """A call ended early. The arrays that it may write hold unspecified values."""

    __module__ = "swath"
    kind: str
    """The cause, such as "out of range", "division by zero", "assertion failed" or "cancelled"."""
    index: int | None = None
    """The index, or the end of the range, that was out of range."""
    length: int | None = None
    """The length that `index` did not fit."""


class CompileWarning(UserWarning):
    """The source compiles, but a part of it probably does not do what was meant."""

    __module__ = "swath"
