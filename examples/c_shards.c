// Two "ranks" each make their own columns of one weight matrix, through the C interface.

#include <randjit/c/randjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { rows = 64, columns = 48, ranks = 2, shard_columns = columns / ranks };

static void check(randjit_status status) {
  if (status == RANDJIT_OK) return;
  fprintf(stderr, "randjit: %s\n", randjit_last_error());
  exit(1);
}

static DLTensor matrix(void* data, int64_t* shape) {
  return (DLTensor){
      .data = data, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLFloat, 32, 1}, .shape = shape};
}

int main(int argc, char** argv) {
  if (randjit_abi_version() != RANDJIT_ABI_VERSION) return 1;

  randjit_device* device = NULL;
  check(randjit_device_open(argc > 1 ? argv[1] : "cpu", &device));
  const randjit_param std = {"std", RANDJIT_PARAM_REAL, {.real = 0.02}};
  randjit_distribution* normal = NULL;
  check(randjit_distribution_create("normal", &std, 1, &normal));
  const char* name = "layer.0.weight";
  randjit_key key;
  check(randjit_key_fold_in_name((randjit_key){42, 0}, name, strlen(name), &key));

  static float whole[rows][columns];
  int64_t global_shape[] = {rows, columns};
  const DLTensor whole_tensor = matrix(whole, global_shape);
  check(randjit_fill(device, normal, key, &whole_tensor, NULL, NULL));

  int different = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    static float shard[rows][shard_columns];
    int64_t shape[] = {rows, shard_columns};
    const int64_t start[] = {0, rank * shard_columns};
    const randjit_options window = {
        .size = sizeof window, .global_shape = global_shape, .start = start};
    const DLTensor shard_tensor = matrix(shard, shape);
    check(randjit_fill(device, normal, key, &shard_tensor, &window, NULL));
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < shard_columns; ++column) {
        different += shard[row][column] != whole[row][start[1] + column];
      }
    }
  }
  printf("weight[0][0] is %g; %d elements differ between the shards and the whole\n", whole[0][0],
         different);

  randjit_distribution_destroy(normal);
  randjit_device_destroy(device);
  return different != 0 || whole[0][0] == 0;
}
