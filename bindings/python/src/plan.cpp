#include "bind.hpp"
#include "calls.hpp"
#include "randjit/core/detail/fail.hpp"

#include <cstring>
#include "unlocked.hpp"

namespace randjit::python {
namespace {

bool is_same_view(const TensorRef& a, const TensorRef& b) {
  return a.data() == b.data() && a.spec() == b.spec() && a.place() == b.place();
}

/// Data that an expression turns into a table gets a new one each time it is bound.
bool holds_same(const ParamValue& a, const ParamValue& b) {
  if (const Scalar* number = detail::number_in(a))
    return number->bits() == detail::number_in(b)->bits();
  const auto& first = std::get<TensorRef>(a);
  const auto& second = std::get<TensorRef>(b);
  return is_same_view(first, second) ||
         (first.spec() == second.spec() &&
          std::memcmp(first.data(), second.data(), first.extent().size()) == 0);
}

/// A call's arguments, with the Python objects that they borrow.
struct Call {
  explicit Call(const nb::dict& keywords) : arguments(keywords), index(arguments.options().index) {}

  const Distribution& bound(nb::handle spec) {
    if (!distribution) distribution = arguments.distribution(to_text(spec, "spec"));
    return *distribution;
  }

  bool has_arrays() const {
    const auto is_array = [](const NamedParam& param) {
      return std::holds_alternative<TensorRef>(param.value);
    };
    return index || std::ranges::any_of(arguments.params(), is_array);
  }

  /// Of one with the same text and objects.
  bool reads_same_memory(const Call& other) const {
    if (index && !is_same_view(*index, *other.index)) return false;
    return std::ranges::equal(
        arguments.params(), other.arguments.params(), [](const NamedParam& a, const NamedParam& b) {
          const auto* tensor = std::get_if<TensorRef>(&a.value);
          return tensor == nullptr || is_same_view(*tensor, std::get<TensorRef>(b.value));
        });
  }

  /// Of one that reads the same memory.
  bool has_same_data(Call& other, nb::handle spec) {
    return bound(spec).family().id() == other.bound(spec).family().id() &&
           std::ranges::equal(bound(spec).params(), other.bound(spec).params(), holds_same);
  }

  Arguments arguments;
  std::optional<Distribution> distribution;
  /// As it was given. The arguments' own may be a copy on the device.
  std::optional<TensorRef> index;
};

/// Holding a tensor does not hold its memory, which its framework may move or free. So each run
/// looks again where the arrays are, and prepares anew if they have moved.
class OwningPlan {
 public:
  OwningPlan(nb::handle spec, nb::handle shape, nb::handle dtype, const nb::dict& keywords)
      : spec_(nb::borrow(spec)),
        keywords_(keywords),
        call_(std::make_shared<Call>(keywords)),
        client_(call_->arguments.client(Place::host())),
        has_arrays_(call_->has_arrays()),
        out_(TensorSpec::dense(
            dtype_or_default(dtype, call_->bound(spec)),
            shape_or_default(shape, call_->bound(spec), call_->arguments.options()))),
        plan_(prepared(*call_)) {}

  void fill(nb::handle out, nb::handle key, bool frozen) {
    Borrower borrower;
    borrower.use_stream(client_.queue().stream);
    const TensorRef tensor = borrower.output(out);
    if (tensor.dtype() != out_.dtype || tensor.shape() != out_.shape) {
      detail::reject("out is {} of shape {}; the plan is for {} of shape {}",
                     name_of(tensor.dtype()), tensor.shape().to_string(), name_of(out_.dtype),
                     out_.shape.to_string());
    }
    if (has_arrays_) {
      const auto now = std::make_shared<Call>(keywords_);
      if (!now->reads_same_memory(*call_) || (!frozen && !now->has_same_data(*call_, spec_))) {
        plan_ = prepared(*now);
        call_ = now;
      }
      call_->arguments.refresh_uploads(client_);
      // Another thread may replace both while this one runs.
      const auto borrowed = call_;
      run(frozen ? plan_.frozen() : Plan(plan_), *borrowed, key, tensor);
    } else {
      run(plan_, *call_, key, tensor);
    }
    borrower.finish_output();
  }

  const TensorSpec& out() const { return out_; }

 private:
  Plan prepared(Call& call) const {
    const Distribution distribution = call.arguments.upload(client_, call.bound(spec_));
    call.arguments.refresh_uploads(client_);

    std::optional<Plan> plan;
    run_unlocked([&] { plan = prepare(client_, distribution, out_, call.arguments.options()); });
    return *plan;
  }

  void run(const Plan& plan, const Call& call, nb::handle key, const TensorRef& out) const {
    const bool waits = !call.arguments.has_stream();
    with_key(
        key, client_, waits, [&] { return to_key(key); },
        [&](const KeySource& source) {
          run_unlocked([&] {
            std::visit([&](const auto& keys) { plan.run(keys, out); }, source);
            if (waits) client_.sync();
          });
        });
  }

  nb::object spec_;
  nb::dict keywords_;
  std::shared_ptr<Call> call_;
  Client client_;
  bool has_arrays_;
  TensorSpec out_;
  Plan plan_;
};

}  // namespace

void bind_plan(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<OwningPlan>(module, "Plan")
      .def(nb::init<nb::handle, nb::handle, nb::handle, const nb::dict&>(), any, any, any, any)
      .def("fill", &OwningPlan::fill, any, any, any)
      .def("shape", [](const OwningPlan& plan) { return to_python(plan.out().shape); })
      .def("dtype", [](const OwningPlan& plan) { return to_python(plan.out().dtype); });
}

}  // namespace randjit::python
