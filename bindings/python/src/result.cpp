#include "result.hpp"

#include "unlocked.hpp"

namespace randjit::python {

void fill_given(const Arguments& arguments, const Client& client, const TensorRef& out,
                Filler fill) {
  run_unlocked([&] {
    fill(out);
    if (!arguments.has_stream()) client.sync();
  });
  arguments.finish_output();
}

nb::object fill_new(Arguments& arguments, const Client& client, nb::handle allocate, DType dtype,
                    const Dims& shape, Filler fill) {
  const auto bytes = static_cast<std::size_t>(element_count(shape)) * size_of(dtype);
  nb::object array = allocate(to_python(shape), to_python(dtype), bytes);
  const TensorRef out = arguments.output(array);
  run_unlocked([&] {
    if (client.properties().place == Place::host()) return fill(out);
    const Handle memory = client.empty(bytes);
    fill({memory, dtype, shape});
    client.read_into(memory, {static_cast<std::byte*>(out.data()), bytes});
  });
  return array;
}

}  // namespace randjit::python
