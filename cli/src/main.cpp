#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "commands.hpp"
#include "flags.hpp"
#include "randjit/core/detail/names.hpp"
#include "randjit/core/error.hpp"

namespace randjit::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_bad_input = 2;

using Scope = detail::Option::Scope;

/// Unlike binding the optional itself, this tells an empty value from none.
void add_flag(CLI::App& command, const char* name, const char* type, Flag& flag, const char* help) {
  command
      .add_option_function<std::string>(
          name, [&flag](const std::string& text) { flag = text; }, help)
      ->type_name(type);
}

/// The table's options of one scope, but for those that take a tensor.
void add_options(CLI::App& command, RequestFlags& flags, Scope scope) {
  constexpr std::array type_names{"NAME", "N", "N,N"};
  for (const detail::Option& option : detail::all_options) {
    if (option.scope != scope || option.kind == detail::Option::Kind::tensor) continue;
    const auto keep = [&](const std::string& text) {
      flags.options[std::string(option.name)] = text;
    };
    command.add_option_function<std::string>(flag_for(option), keep, std::string(option.help))
        ->type_name(type_names.at(static_cast<std::size_t>(option.kind)));
  }
}

void add_kernel_flags(CLI::App& command, RequestFlags& flags) {
  command
      .add_option("SPEC", flags.spec,
                  "A name, an expression such as 'normal(std=0.02)', a request FILE.json, or - "
                  "for a request on standard input")
      ->required();
  command
      .add_option_function<std::string>(
          "-p,--param", [&flags](const std::string& text) { flags.params.push_back(text); },
          "A parameter or free name: a number, a list such as [1,2], or FILE.npy. May be repeated")
      ->type_name("NAME=VALUE")
      ->trigger_on_parse();
  add_flag(command, "--dtype", "TYPE", flags.dtype,
           "bool, u8 to u64, i8 to i64, f8e4m3fn, f8e5m2, f16, bf16, f32 or f64");
  add_options(command, flags, Scope::kernel);
}

void add_tensor_flags(CLI::App& command, RequestFlags& request) {
  add_kernel_flags(command, request);
  add_flag(command, "--shape", "N,N", request.shape, "The extents, as in 4096,4096");
  add_flag(command, "--seed", "N", request.seed, "From 0 (the default) to 2^64 - 1");
  add_options(command, request, Scope::tensor);
  add_options(command, request, Scope::run);
}

void add_sample(CLI::App& app) {
  const auto flags = std::make_shared<SampleFlags>();
  CLI::App& command = *app.add_subcommand("sample", "Make a random tensor");
  add_tensor_flags(command, flags->request);
  add_flag(command, "-o,--out", "FILE", flags->out,
           "FILE.npy for NumPy; FILE.bin, or - for standard output, for raw bytes "
           "(default: print a summary)");
  command.callback([flags] { sample(*flags); });
}

void add_estimate(CLI::App& app) {
  const auto flags = std::make_shared<EstimateFlags>();
  CLI::App& command =
      *app.add_subcommand("estimate", "Print an expression's mean and its standard error");
  add_kernel_flags(command, flags->request);
  command.remove_option(command.get_option("--dtype"));
  command.add_option("--count", flags->count, "How many samples, as in 1e9")
      ->type_name("N")
      ->required();
  add_flag(command, "--seed", "N", flags->request.seed, "As for sample");
  add_options(command, flags->request, Scope::run);
  command.add_flag("--quasi", flags->quasi, "Draw by inverting scrambled Sobol points");
  command.add_flag("--json", flags->json, "Print JSON");
  command.callback([flags] { estimate(*flags); });
}

void add_bench(CLI::App& app) {
  const auto flags = std::make_shared<BenchFlags>();
  CLI::App& command = *app.add_subcommand(
      "bench",
      "Time a request, or the usual ones, on each device and engine, and compare the bits");
  add_tensor_flags(command, flags->request);
  const CLI::Option* spec = command.get_option("SPEC")->required(false);

  const auto add_names = [&](const char* name, std::vector<std::string>& names, const char* help) {
    command.remove_option(command.get_option(name));
    command.add_option(name, names, help)
        ->type_name("NAME,NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  add_names("--engine", flags->engines, "Only these engines (default: all)");
  add_names("--device", flags->devices, "Only these devices (default: all that are available)");

  add_flag(command, "--seconds", "S", flags->seconds, "How long to time each row (default: 0.1)");
  command.add_flag("--json", flags->json, "Print JSON");
  command.callback([flags, spec] {
    flags->has_spec = spec->count() > 0;
    bench(*flags);
  });
}

void add_emit(CLI::App& app) {
  const auto flags = std::make_shared<EmitFlags>();
  CLI::App& command = *app.add_subcommand("emit", "Print the code of a distribution's kernel");
  add_kernel_flags(command, flags->request);
  command.add_option("--target", flags->target, "ir, llvm, asm, cuda, ptx or header")
      ->type_name("NAME")
      ->required();
  add_flag(command, "--arch", "NAME", flags->arch,
           "A processor such as x86-64-v4 (default: the host), or a GPU (default: sm_90)");
  command.callback([flags] { emit(*flags); });
}

void add_next(CLI::App& app) {
  const auto flags = std::make_shared<NextFlags>();
  CLI::App& command =
      *app.add_subcommand("next", "Print a foreign generator's state after a request, as JSON");
  RequestFlags& request = flags->request;
  command.add_option("SPEC", request.spec, "A request FILE.json, or - for standard input")
      ->required();
  add_flag(command, "--shape", "N,N", request.shape, "As for sample");
  add_flag(command, "--dtype", "TYPE", request.dtype, "As for sample");
  add_flag(command, "--seed", "N", request.seed, "As for sample");
  command.add_flag("--request", flags->as_request, "Print the request that starts from that state");
  command.callback([flags] { next(*flags); });
}

void add_stream(CLI::App& app) {
  const auto flags = std::make_shared<StreamFlags>();
  CLI::App& command = *app.add_subcommand("stream", "Write endless raw bits for a test battery");
  command
      .add_option("--mode", flags->mode,
                  "plain (the default); seeds, calls, splits, folds or retries to interleave "
                  "related streams; or cubek for a flawed control")
      ->type_name("NAME");
  add_flag(command, "--engine", "NAME", flags->engine, "As for sample");
  add_flag(command, "--seed", "N", flags->seed, "As for sample");
  add_flag(command, "--ways", "N", flags->ways,
           "How many to interleave (default: 256 keys, or 4 attempts)");
  add_flag(command, "--bytes", "N", flags->bytes, "Stop after this many (default: never)");
  command.callback([flags] { stream(*flags); });
}

/// The parser's own message for a mistyped command would only say that one is required.
void require_known_command(const CLI::App& app, std::string_view word) {
  std::vector<std::string_view> names;
  for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
  if (!word.starts_with('-') && std::ranges::count(names, word) == 0) {
    detail::reject_unknown("command", word, names);
  }
}

int report(const std::string& message, int status) {
  std::cerr << "randjit: " << message << '\n';
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("JIT-compiled random tensors, with the same bits on every device", "randjit");
  app.set_version_flag("--version", "randjit " RANDJIT_VERSION);
  app.require_subcommand(1);
  add_sample(app);
  add_estimate(app);
  add_bench(app);
  add_emit(app);
  add_next(app);
  add_stream(app);
  app.add_subcommand("list", "List the distributions, engines, streams and dtypes")->callback(list);
  app.add_subcommand("devices", "List the devices, and why any is unavailable")->callback(devices);
  try {
    if (argc > 1) require_known_command(app, argv[1]);
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string command = chosen.empty() ? "" : chosen.front()->get_name() + " ";
    return report(error.what() + ("; see 'randjit " + command + "--help'"), exit_bad_input);
  }
  return 0;
}

}  // namespace
}  // namespace randjit::cli

int main(int argc, char** argv) {
  using namespace randjit;
  // A reader that has had enough ends the program quietly; a limit on file size is an error.
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return cli::run(argc, argv);
  } catch (const Error& error) {
    const bool internal =
        error.kind() == ErrorKind::device || error.kind() == ErrorKind::out_of_memory;
    return cli::report(error.what(), internal ? cli::exit_failure : cli::exit_bad_input);
  } catch (const std::bad_alloc&) {
    return cli::report("out of memory", cli::exit_failure);
  } catch (const std::exception& error) {
    return cli::report(error.what(), cli::exit_failure);
  }
}
