#include "randjit/backends/detail/lent_threads.hpp"

#include <utility>

namespace randjit::detail {
namespace {

constinit thread_local const LentThreads* innermost = nullptr;

}  // namespace

LentThreads::LentThreads(u64 count, std::function<void(Task)> post)
    : count_(count), post_(std::move(post)), outer_(std::exchange(innermost, this)) {}

LentThreads::~LentThreads() { innermost = outer_; }

const LentThreads* LentThreads::current() { return innermost; }

}  // namespace randjit::detail
