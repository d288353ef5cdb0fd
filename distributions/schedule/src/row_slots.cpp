// Declares the schedule's inputs. Their order is free, since `Rows` finds each by its slot.

#include "row_slots.hpp"

namespace randjit::detail {

RowSlots::RowSlots(Inputs& inputs, const Job& job, const Geometry& geometry,
                   const Schedule& schedule, const Grid& grid) {
  // With the device, these decide the schedule too.
  inputs.bake("rank", geometry.shape.size());
  inputs.bake("group", geometry.grouping.size);
  inputs.bake("band", geometry.band);
  if (geometry.in_place) inputs.bake("in_place", geometry.goal);

  out = inputs.output(job.out.dtype(), nullptr);
  first_row = inputs.number(DType::u64, 0);
  rows = inputs.number(DType::u64, geometry.rows());
  first_position = inputs.number(DType::u64, geometry.first_position);
  shape = inputs.numbers(geometry.shape);
  strides.first = shape.first + shape.count;
  for (const Dims& track : geometry.tracks) {
    inputs.bake("step", classify(track.back()));
    strides.count += inputs.numbers(track).count;
  }

  if (const TensorRef* ids = job.where.index) index = inputs.table(ids->dtype(), ids->data());
  if (geometry.first_number) {
    first_number = inputs.number(DType::u64, *geometry.first_number);
    inputs.bake("numbered", true);
  }
  if (const TensorRef* table = job.where.list) {
    for (const Walk& walk : job.recipe.walks) inputs.bake("listed", walk.is_listed);
    list = inputs.table(DType::u64, table->data());
    inputs.number(DType::u64, table->strides()[0]);
  }
  if (job.recipe.row) {
    sink_width = inputs.number(DType::u64, job.out.shape().back());
    inputs.bake("dense_rows", job.out.strides().back() == 1);
    sink_stride = inputs.number(DType::u64, job.out.strides().back());
  }
  if (!job.where.shifts.empty()) shifts = bind_shifts(inputs, job);
  if (schedule.shares_cubes) row_bits = inputs.number(DType::u32, grid.row_bits);
  if (schedule.has_mailbox) {
    mailbox = geometry.goal == Goal::write ? inputs.table(DType::u32, nullptr)
                                           : inputs.output(DType::u32, nullptr);
    inputs.number(DType::u64, 0);
  }
}

}  // namespace randjit::detail
