"""What can go wrong on a device."""


class DeviceError(RuntimeError):
    """A device or its compiler is missing or has failed. The message says what to do."""


class CompileError(DeviceError):
    """A compiler rejected a source, or crashed on it."""


class KernelError(DeviceError):
    """A kernel was launched wrongly, or broke a rule while it ran."""
