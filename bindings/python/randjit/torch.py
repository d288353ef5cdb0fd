"""PyTorch tensors, DTensors and modules. Importing this registers `torch.ops.randjit`."""

from ._torch_fill import dropout, fill_, stochastic_round
from ._torch_init import default_rule, init_

__all__ = ["default_rule", "dropout", "fill_", "init_", "stochastic_round"]
