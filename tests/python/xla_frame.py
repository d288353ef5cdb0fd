"""Calls a CUDA handler as XLA's GPU runtime does, with the structures of its ffi/api/c_api.h."""

import ctypes
from ctypes import CFUNCTYPE, c_char_p, c_int32, c_uint64, c_void_p

import randjit as rj
from stand_in import ORDINAL, STREAM

_STAGES = {"initialize": 2, "execute": 3}
_TYPES = {"bool": 1, "int32": 4, "int64": 5, "uint32": 8, "float32": 11, "float64": 12}
_BUFFER = 1
_KINDS = {tuple: 1, bool: 3, str: 4}
_HANDLERS = {
    name: stages for name, platform, stages in rj._core.xla_handlers() if platform == "CUDA"
}
_address_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_Callback = CFUNCTYPE(c_void_p, c_void_p)


def run(stage, target, operands, results, **attributes):
    kept, errors = [], []

    def words(*values, kind=c_uint64):
        kept.append((kind * len(values))(*values))
        return ctypes.addressof(kept[-1])

    def text(value):
        return words(words(*value.encode(), kind=ctypes.c_uint8), len(value))

    def attribute(value):
        if isinstance(value, tuple):
            return words(_TYPES["int64"], len(value), words(*value))
        return text(value) if isinstance(value, str) else words(_TYPES["bool"], words(value))

    def buffers(arrays):
        each = [
            words(48, 0, _TYPES[x.dtype.name], x.address.value, len(x.shape), words(*x.shape))
            for x in arrays
        ]
        return 40, 0, len(each), words(*[_BUFFER] * len(each), kind=c_int32), words(*each)

    def callback(function):
        kept.append(_Callback(function))
        return ctypes.cast(kept[-1], c_void_p).value

    def answer(kind, value):
        return callback(
            lambda arguments: setattr(kind.from_address(arguments + 24), "value", value)
        )

    def create_error(arguments):
        errors.append(c_char_p.from_address(arguments + 16).value.decode())
        return 1

    functions = [0] * 18
    functions[0] = callback(create_error)
    functions[4], functions[17] = answer(c_uint64, STREAM), answer(c_int32, ORDINAL)
    api = words(192, 0, 24, 0, 3 << 32, 0, *functions)
    names, values = sorted(attributes), [value for _, value in sorted(attributes.items())]
    kinds = words(*(_KINDS[type(x)] for x in values), kind=c_int32)
    listed = 48, 0, len(names), kinds, words(*map(text, names)), words(*map(attribute, values))
    fields = 0, api, 0, _STAGES[stage], *buffers(operands), *buffers(results), *listed, 0
    frame = words(168, *fields)
    capsule = _HANDLERS[target][stage]
    if _Callback(_address_in(capsule, None))(frame):
        raise RuntimeError(errors[0])
