// Writes each registered family's dense fill as CUDA source and as a cubin, for instructions.py.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <fstream>

#include "randjit/backends/detail/nvrtc.hpp"
#include "randjit/codegen/detail/cuda.hpp"
#include "randjit/core/error.hpp"
#include "randjit/distributions/fill.hpp"
#include "randjit/distributions/registry.hpp"

namespace {

using namespace randjit;

void write_file(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << bytes << std::flush;
}

void write_kernel(const std::filesystem::path& folder, const std::string& arch,
                  const Family& chosen, DType dtype) {
  DeviceProperties gpu;
  gpu.place = Place::cuda(0);
  gpu.is_gpu = true;
  gpu.resident_units = 1;
  const std::string source = detail::emit_cuda(trace_fill(gpu, chosen.example(), dtype));
  const std::string stem = fmt::format("{}.{}", chosen.name(), name_of(dtype));
  write_file(folder / (stem + ".cu"), source);
  write_file(folder / (stem + ".cubin"), detail::compile_to_cubin(source, arch));
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Writes fill kernels as CUDA source and cubins.");
  std::string folder;
  std::string arch = "sm_90";
  std::vector<std::string> kernels;
  app.add_option("folder", folder)->required()->check(CLI::ExistingDirectory);
  app.add_option("kernels", kernels, "As in normal.bf16; by default every family");
  app.add_option("--arch", arch);
  CLI11_PARSE(app, argc, argv);

  for (const std::string& kernel : kernels) {
    const std::size_t dot = kernel.find('.');
    const Family& chosen = family(kernel.substr(0, dot));
    write_kernel(
        folder, arch, chosen,
        dot == std::string::npos ? chosen.default_dtype() : parse_dtype(kernel.substr(dot + 1)));
  }
  if (!kernels.empty()) return 0;
  for (const Family& each : registered_families()) {
    write_kernel(folder, arch, each, each.default_dtype());
  }
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  constexpr int skipped = 77;
  return error.kind() == ErrorKind::unavailable ? skipped : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
