#pragma once

#include "borrower.hpp"
#include "randjit/distributions/detail/options.hpp"

namespace randjit::python {

/// A call's keyword arguments, sorted into options and parameters.
class Arguments {
 public:
  explicit Arguments(const nb::dict& keywords);

  /// The device that was asked for, or else the one that holds memory at `place`.
  Client client(Place place) const;
  /// Whether the caller gave a CUDA stream, and so will order later work itself.
  bool has_stream() const { return stream_.has_value(); }

  /// A tuple of words, or a tensor of keys, which is uploaded if need be.
  KeySource key(nb::handle object, const Client& client);
  TensorRef input(nb::handle object, std::string_view argument) {
    return borrower_.input(object, argument);
  }
  TensorRef output(nb::handle object) { return borrower_.output(object); }
  void finish_output() const { borrower_.finish_output(); }

  /// Where the client has its own memory, replaces the host's tensors with copies there.
  void upload(const Client& client);
  /// Only the index and what the kernel reads at each element, since the host reads the rest.
  Distribution upload(const Client& client, Distribution distribution);
  /// Brings those copies up to date. Only one that has changed since the last time is a wait.
  void refresh_uploads(const Client& client);

  Distribution distribution(std::string_view spec) const;
  std::span<const NamedParam> params() const { return params_; }
  const FillOptions& options() const { return options_; }

 private:
  struct Upload {
    Handle source;
    Handle copy;
    /// What `refresh_uploads` last sent.
    std::vector<std::byte> sent{};
  };

  detail::OptionValue read(const detail::Option& option, nb::handle value);
  void upload(const Client& client, TensorRef& tensor);

  Borrower borrower_;
  detail::CallOptions given_;
  std::optional<Client> device_;
  std::optional<void*> stream_;

  FillOptions options_;
  std::vector<NamedParam> params_;
  std::vector<Upload> uploads_;
};

}  // namespace randjit::python
