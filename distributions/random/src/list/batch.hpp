#pragma once

#include "randjit/distributions/fill_list.hpp"

namespace randjit::detail {

/// Items of a list that one launch can fill, as the rows of one job.
class Batch {
 public:
  /// Equal for items that can share a batch. Empty for one that must be filled alone.
  static void describe(const ListItem& item, std::vector<u64>& likeness);

  void add(const ListItem& item) { items_.push_back(&item); }
  std::span<const ListItem* const> items() const { return items_; }

  /// Appends the words that the kernel needs.
  void write_table(std::vector<u64>& words);
  /// `words` holds all that were appended, on the device. `keys` has a row for each item. Errors
  /// count items from `list`.
  void run(const Client& client, u64* words, const TensorRef& keys, Engine engine,
           const ListItem* list) const;

 private:
  /// A tensor that each item has its own of. The job sees it at a made-up address.
  struct Column {
    std::size_t number;
    bool is_param;
    TensorRef stand_in;
  };

  void choose_columns();

  std::vector<const ListItem*> items_;
  /// The first output, then the parameters, then the other outputs: the order of a job's walks.
  std::vector<Column> columns_;
  /// The parameters that are numbers, and not the same for all.
  std::vector<std::size_t> varying_;
  std::size_t first_word_ = 0;
};

}  // namespace randjit::detail
