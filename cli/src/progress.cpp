#include "progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace randjit::cli {

Progress::~Progress() {
  if (shown_) std::fputs("\r\x1B[K", stderr);
}

void Progress::advance(u64 more) {
  done_ += more;
  const Clock::time_point now = Clock::now();
  if (done_ >= total_ || now < next_drawing_ || isatty(STDERR_FILENO) == 0) return;
  next_drawing_ = now + std::chrono::milliseconds(100);
  shown_ = true;

  constexpr int width = 30;
  const double fraction = static_cast<double>(done_) / static_cast<double>(total_);
  const double seconds = std::chrono::duration<double>(now - started_).count();
  const std::string line = fmt::format(
      "\r[{:<{}}] {:3.0f}%  {:.0f} {}  {:.0f} s left\x1B[K",
      std::string(static_cast<std::size_t>(fraction * width), '#'), width, 100 * fraction,
      static_cast<double>(done_) / seconds / 1e6, rate_, (seconds / fraction) - seconds);
  std::fputs(line.c_str(), stderr);
}

}  // namespace randjit::cli
