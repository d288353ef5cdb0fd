"""The installed IREE, compiling StableHLO for the CPU, on seeded random states and shapes."""

import random
from dataclasses import dataclass
from typing import Any

import iree.compiler
import iree.runtime
import numpy as np
import pytest
from stream_command import Request, needs_x86_with_fma, next_state, sample


def tensor(shape: list[int], element: str) -> str:
    return "tensor<" + "".join(f"{extent}x" for extent in shape) + element + ">"


def load(functions: list[str], processor: str) -> Any:
    flags = [f"--iree-llvmcpu-target-cpu={processor}", "--iree-input-demote-f64-to-f32=false"]
    binary = iree.compiler.compile_str(
        "\n".join(functions), target_backends=["llvm-cpu"], input_type="stablehlo", extra_args=flags
    )
    return iree.runtime.load_vm_flatbuffer(binary, driver="local-sync")


@dataclass
class BitsCall:
    algorithm: str
    state_bits: int
    state_words: int
    element: str
    shape: list[int]

    def source(self, name: str) -> str:
        state = tensor([self.state_words], f"i{self.state_bits}")
        results = f"{state}, {tensor(self.shape, self.element)}"
        return f"""func.func @{name}(%state: {state}) -> ({results}) {{
          %next, %bits = stablehlo.rng_bit_generator %state, algorithm = {self.algorithm}
            : ({state}) -> ({results})
          return %next, %bits : {results}
        }}"""


def bits_calls() -> list[BitsCall]:
    chance = random.Random(1)
    forms = [(32, 4, "i32"), (64, 2, "i32"), (64, 3, "i64"), (64, 2, "i16"), (32, 4, "i8")]
    forms += [(64, 2, "f32")]
    return [
        BitsCall(algorithm, *form, [chance.randint(1, 9) for _ in range(chance.randint(1, 3))])
        for algorithm in ("THREE_FRY", "PHILOX")
        for form in forms
    ] + [BitsCall("DEFAULT", 64, 2, "i64", [7]), BitsCall("THREE_FRY", 64, 2, "i32", [3, 7, 5])]


CALLS = bits_calls()


@pytest.fixture(scope="module")
def bit_generators() -> Any:
    return load([call.source(f"call{n}") for n, call in enumerate(CALLS)], "generic")


@pytest.mark.parametrize("number", range(len(CALLS)), ids=lambda n: str(CALLS[n]))
def test_bit_generator(bit_generators: Any, number: int) -> None:
    call = CALLS[number]
    chance = random.Random(number)
    for nearly_full in (False, True):
        state = [chance.getrandbits(call.state_bits) for _ in range(call.state_words)]
        if nearly_full:
            state[1:] = [2**call.state_bits - 1] * (call.state_words - 1)
        words = np.array(state, f"uint{call.state_bits}")
        after, want = bit_generators[f"call{number}"](words.view(f"int{call.state_bits}"))
        request = {
            "stream": "iree",
            "state": state,
            "options": {"algorithm": call.algorithm, "state_dtype": f"u{call.state_bits}"},
            "distribution": "bits",
            "dtype": call.element,
            "shape": call.shape,
        }
        assert sample(request) == want.to_host().tobytes()
        assert next_state(request) == after.to_host().view(words.dtype).tolist()


FLOATS = {"f32": (32, [3, 70]), "f64": (64, [2, 1, 5, 9]), "bf16": (16, [301]), "f16": (16, [9])}


def rng_source(element: str) -> str:
    bits, shape = FLOATS[element]
    bound, extents = tensor([], element), tensor([len(shape)], "i64")
    values, patterns = tensor(shape, element), tensor(shape, f"i{bits}")
    return f"""func.func @rng_{element}(%x: tensor<f64>, %y: tensor<f64>) -> {patterns} {{
      %low = stablehlo.convert %x : (tensor<f64>) -> {bound}
      %high = stablehlo.convert %y : (tensor<f64>) -> {bound}
      %shape = stablehlo.constant dense<{shape}> : {extents}
      %values = stablehlo.rng %low, %high, %shape, distribution = UNIFORM
        : ({bound}, {bound}, {extents}) -> {values}
      %patterns = stablehlo.bitcast_convert %values : ({values}) -> {patterns}
      return %patterns : {patterns}
    }}"""


@needs_x86_with_fma
@pytest.mark.parametrize("fma", [False, True])
def test_rng(fma: bool) -> None:
    module = load([rng_source(element) for element in FLOATS], "host" if fma else "generic")
    low, high = -1.5, 0.01171875
    for element, (bits, shape) in FLOATS.items():
        want = module[f"rng_{element}"](np.array(low), np.array(high)).to_host().ravel()
        request: Request = {
            "stream": "iree_rng",
            "distribution": "uniform",
            "options": {"fma": fma},
        }
        request |= {"params": {"minval": low, "maxval": high}, "dtype": element, "shape": shape}
        got = np.frombuffer(sample(request), f"int{bits}")
        # In f16 most values are NaN, whose sign and payload vary with IREE's target.
        kind = "float16" if element == "f16" else got.dtype
        np.testing.assert_array_equal(got.view(kind), want.view(kind), element)
