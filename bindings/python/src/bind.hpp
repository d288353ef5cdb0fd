#pragma once

#include "convert.hpp"

// The parts of the extension module. randjit/_core.pyi gives their signatures.

namespace randjit::python {

void bind_keys(nb::module_& module);
void bind_device_generator(nb::module_& module);
void bind_fill(nb::module_& module);
void bind_reduce(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_small_sampler(nb::module_& module);
void bind_numpy_stream(nb::module_& module);
void bind_numpy_sampler(nb::module_& module);
void bind_torch_view(nb::module_& module);
void bind_fill_list(nb::module_& module);
void bind_tokens(nb::module_& module);
void bind_catalogue(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_xla(nb::module_& module);

}  // namespace randjit::python
