// The C-like emitter: a program's statements, in order, as source for one unit. It writes CUDA
// kernels and the exported header's function, and a `Dialect` says how those differ.

#include <optional>
#include <set>

#include "line_access.hpp"
#include "outer_loop.hpp"
#include "randjit/codegen/detail/cuda.hpp"

namespace randjit::detail {
namespace c {
namespace {

enum class Dialect : u8 {
  /// A kernel, whose loops are tuned for a GPU's registers.
  cuda,
  /// A plain function, which host compilers take too.
  header,
};

class Emitter {
 public:
  Emitter(const Program& program, Dialect dialect)
      : program_(program), dialect_(dialect), retries_(retries_often(program)) {}

  std::string kernel() {
    out_.line("extern \"C\" __global__ void __launch_bounds__({}, {})", program_.cube_dim.units(),
              resident_cubes(program_));
    out_.line("{}({}{}) {{", program_.name, parameter_list(),
              program_.messages.empty() ? "" : ", volatile u64* status, u64 first_message");
    declare_shared();
    write(program_.body);
    out_.line("}}");
    return out_.text();
  }

  std::string function(std::string_view head) {
    out_.line("{}({}) {{", head, parameter_list());
    for (std::size_t n = 0; n < program_.parameters.size(); ++n) out_.line("(void)p{};", n);
    write(program_.body);
    out_.line("}}");
    return out_.text();
  }

 private:
  std::string parameter_list() const {
    std::string list;
    for (std::size_t n = 0; n < program_.parameters.size(); ++n) {
      const auto& [kind, type, name] = program_.parameters[n];
      if (n != 0) list += ", ";
      if (kind == Parameter::Kind::input) list += "const ";
      list += kind == Parameter::Kind::scalar ? "u64" : fmt::format("{}*", bits_name(type));
      list += fmt::format(" p{}", n);
    }
    return list;
  }

  void declare_shared() {
    const CubeDim dim = program_.cube_dim;
    bool clears = false;
    for (std::size_t n = 0; n < program_.shared.size(); ++n) {
      const SharedArray& array = program_.shared[n];
      out_.line("__shared__ {} s{}[{}];", bits_name(array.type), n, array.length);
      if (!array.starts_as_zeros) continue;
      out_.line(
          "for (u32 n = (threadIdx.z * {} + threadIdx.y) * {} + threadIdx.x; n < {}; n += {}) "
          "s{}[n] = 0;",
          dim.y, dim.x, array.length, dim.units(), n);
      clears = true;
    }
    if (clears) out_.line("__syncthreads();");
  }

  /// Units that took different copies of a loop would not meet in it. Copies are chosen by
  /// invariants, which only positions on y and z can make differ.
  bool is_tuned(const Instruction& loop) const {
    const auto has_meeting = [&](const Region& region) {
      return contains(program_, region, [](Op op) { return op == Op::barrier || spans_plane(op); });
    };
    const bool agrees = retries_ && program_.cube_dim.x == program_.cube_dim.units();
    return dialect_ == Dialect::cuda && loops_open_ == 0 &&
           (agrees || std::ranges::none_of(loop.regions, has_meeting));
  }

  std::string text(Id id) const { return operand(program_, id); }

  /// Without `threadIdx`, ptxas sees that a plane's units agree, and uses its uniform registers.
  /// That makes room for retries, but costs a cheap loop two moves for each store's address.
  std::string position(int axis) const {
    if (program_.cube_dim[axis] == 1 && retries_) return fmt::format("blockIdx.{}", "xyz"[axis]);
    return fmt::format("u64(blockIdx.{0}) * {1} + threadIdx.{0}", "xyz"[axis],
                       program_.cube_dim[axis]);
  }

  std::string expression(const Instruction& instruction) const {
    const u64 immediate = instruction.immediate;
    const DType type = instruction.type;
    switch (instruction.op) {
      case Op::argument: return from_bits(type, fmt::format("{}(p{})", bits_name(type), immediate));
      case Op::absolute_pos: return position(static_cast<int>(immediate));
      case Op::interrupted: return "false";
      case Op::cube_number: return "blockIdx.x";
      case Op::cube_count: return fmt::format("gridDim.{}", "xyz"[immediate]);
      case Op::declare:
      case Op::get: return text(instruction.operands[0]);
      case Op::element:
        return from_bits(type, fmt::format("{}[{}]", text(instruction.operands[0]), immediate));
      case Op::item: return immediate == 0 ? "item" : "item_round";
      case Op::shuffle:
        return fmt::format("__shfl_sync(~0u, {}, {})", text(instruction.operands[0]),
                           text(instruction.operands[1]));
      case Op::exchange:
        return fmt::format("__shfl_xor_sync(~0u, {}, {})", text(instruction.operands[0]),
                           immediate);
      case Op::ballot: return fmt::format("__ballot_sync(~0u, {})", text(instruction.operands[0]));
      default: return arithmetic(program_, instruction);
    }
  }

  void write(const Region& region) {
    for (const Id id : region) write(id, program_[id]);
  }

  void write(Id id, const Instruction& instruction) {
    const std::vector<Id>& operands = instruction.operands;
    switch (instruction.op) {
      case Op::constant: break;
      case Op::set: out_.line("{} = {};", text(operands[0]), text(operands[1])); break;
      case Op::load:
      case Op::store:
      case Op::atomic: write_access(id); break;
      case Op::barrier: out_.line("__syncthreads();"); break;
      case Op::aes_round: write_aes_round(id); break;
      case Op::branch: write_branch(instruction); break;
      case Op::loop: is_tuned(instruction) ? write_outer_loop(id) : write_loop(instruction); break;
      case Op::later: write_later(instruction); break;
      case Op::fail: write_fail(instruction); break;
      default: write_value(id, instruction);
    }
  }

  void write_access(Id id) {
    const LineAccess access(program_, id);
    if (access.has_chunks() && !set_up_.contains(id)) access.write_setup(out_);
    access.write(out_);
  }

  void write_value(Id id, const Instruction& instruction) {
    if (orders_stores(instruction)) out_.line("__syncwarp();");
    std::string recomputed;
    for (const Id used : std::set(instruction.operands.begin(), instruction.operands.end())) {
      if (const auto offset = outer_ != nullptr ? outer_->recomputed(id, used) : std::nullopt) {
        recomputed += fmt::format("const u32 {} = keep({}) + {:#x}u; ", text(used),
                                  text(offset->base), offset->distance);
      }
    }
    const std::string_view type = type_name(instruction.type);
    if (recomputed.empty())
      return out_.line("{} {} = {};", type, text(id), expression(instruction));
    out_.line("{0} {1}; {{ {2}{1} = {3}; }}", type, text(id), recomputed, expression(instruction));
  }

  static std::string hinted(const Instruction& instruction, const std::string& condition) {
    return instruction.rare ? fmt::format("__builtin_expect({}, 0)", condition) : condition;
  }

  void write_branch(const Instruction& branch) {
    if (const auto answer = known_.find(branch.operands[0]); answer != known_.end()) {
      return write(branch.regions[answer->second ? 0 : 1]);
    }
    out_.line("if ({}) {{", hinted(branch, text(branch.operands[0])));
    write(branch.regions[0]);
    if (!branch.regions[1].empty()) {
      out_.line("}} else {{");
      write(branch.regions[1]);
    }
    out_.line("}}");
  }

  /// Writes as many copies of the loop as pay, each with its own set-up.
  void write_outer_loop(Id id) {
    const OuterLoop loop(program_, id, known_);
    if (const std::vector<Id> rare = loop.rare_conditions(); !rare.empty()) {
      std::string any;
      for (const Id condition : rare) any += (any.empty() ? "" : " || ") + text(condition);
      out_.line("if (__builtin_expect({}, 0)) {{", any);
      write_copy(id, loop);
      out_.line("}} else {{");
      write_knowing(id, rare, false);
    } else if (const std::optional<Id> condition = loop.splitting_condition()) {
      out_.line("if ({}) {{", text(*condition));
      write_knowing(id, {*condition}, true);
      out_.line("}} else {{");
      write_knowing(id, {*condition}, false);
    } else {
      return write_copy(id, loop);
    }
    out_.line("}}");
  }

  void write_knowing(Id loop, const std::vector<Id>& conditions, bool answer) {
    for (const Id condition : conditions) {
      out_.line("const bool {} = {};", text(condition), answer);
      known_[condition] = answer;
    }
    write_outer_loop(loop);
    for (const Id condition : conditions) known_.erase(condition);
  }

  /// Computes ahead of the loop what does not change in it, and makes it stay there.
  void write_copy(Id id, const OuterLoop& loop) {
    for (const Id user : loop.accesses()) {
      const LineAccess access(program_, user);
      const auto is_inside = [&](Id input) { return loop.has(input); };
      if (access.has_chunks() && std::ranges::none_of(access.setup_inputs(), is_inside)) {
        set_up_.insert(user);
        access.write_setup(out_);
      }
    }
    for (const Id word : loop.kept_words()) out_.line("{0} = keep({0});", text(word));
    outer_ = &loop;
    write_loop(program_[id]);
    outer_ = nullptr;
  }

  // A trace unrolls what should be unrolled. More would cost compile time and registers.
  void write_loop(const Instruction& loop) {
    ++loops_open_;
    if (dialect_ == Dialect::cuda) out_.line("#pragma unroll 1");
    out_.line("for (;;) {{");
    write(loop.regions[0]);
    out_.line("if (!{}) break;", text(loop.operands[0]));
    write(loop.regions[1]);
    out_.line("}}");
    --loops_open_;
  }

  void write_later(const Instruction& instruction) {
    const Later later(instruction);
    // One flat loop, so that a plane's units do not wait for each other's rounds item by item.
    out_.line("#pragma unroll 1");
    out_.line("for (u32 bits = {}, rounds_run = 0; {};) {{", text(later.bits),
              hinted(instruction, "bits != 0"));
    out_.line("const u32 bit = __ffs(bits) - 1, item = {} + bit;", text(later.base));
    out_.line("const u32 item_round = ({} >> bit & 1u) + rounds_run;", text(later.ahead));
    write(instruction.regions[0]);
    out_.line("rounds_run = {} ? rounds_run + 1 : 0;", text(later.again));
    out_.line("if (!{}) bits &= bits - 1;", text(later.again));
    out_.line("}}");
  }

  /// The status is in the host's memory, so a plain look spares most units the atomic operation.
  void write_fail(const Instruction& fail) {
    out_.line("if (status[0] == 0 && atomicCAS((u64*)status, 0ull, 1ull) == 0) {{");
    for (std::size_t n = 0; n < fail.operands.size(); ++n) {
      out_.line("status[{}] = {}{};", n + 1, n == 1 ? "first_message + " : "",
                text(fail.operands[n]));
    }
    out_.line("__threadfence_system();");
    out_.line("status[0] = 2;");
    out_.line("}}");
  }

  void write_aes_round(Id id) {
    const Instruction& round = program_[id];
    std::string columns;
    for (std::size_t n = 0; n < 4; ++n) {
      const auto word = [&](std::size_t row) { return text(round.operands[(n + row) % 4]); };
      columns +=
          fmt::format("{}aes_column({}, {}, {}, {}, {}) ^ {}", n == 0 ? "" : ", ", word(0), word(1),
                      word(2), word(3), round.immediate != 0, text(round.operands[4 + n]));
    }
    out_.line("const u32 {}[4] = {{{}}};", text(id), columns);
  }

  const Program& program_;
  Dialect dialect_;
  bool retries_;
  Writer out_;
  int loops_open_ = 0;
  const OuterLoop* outer_ = nullptr;
  Answers known_;
  /// Accesses whose set-up stands ahead of a loop.
  std::set<Id> set_up_;
};

}  // namespace

std::string emit_function(const Program& program, std::string_view head) {
  return Emitter(program, Dialect::header).function(head);
}

}  // namespace c

std::string emit_cuda(const Program& program) {
  constexpr std::string_view qualifiers = "__device__ __forceinline__";
  return fmt::format("{}{}{}{}{}{}", c::integer_types(), c::wide_accesses(),
                     c::half_conversions(qualifiers), c::aes_support(program, qualifiers),
                     c::atomic_support(program), c::Emitter(program, c::Dialect::cuda).kernel());
}

}  // namespace randjit::detail
