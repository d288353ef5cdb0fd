"""PyTorch tensors, DTensors and modules. Importing this registers `torch.ops.randjit`."""

from ._torch_dropout import Dropout, dropout, stochastic_round
from ._torch_fill import fill_
from ._torch_init import default_rule, init_
from ._torch_lists import foreach_fill_
from ._torch_mode import mode
from ._torch_sample import fold_in, sample, sample_logits

__all__ = [
    "Dropout",
    "default_rule",
    "dropout",
    "fill_",
    "fold_in",
    "foreach_fill_",
    "init_",
    "mode",
    "sample",
    "sample_logits",
    "stochastic_round",
]
