"""Adam with weights and moments in bf16, where a whole step is one call.

Rounding to nearest loses an update below 1/512 of a weight. Stochastic rounding keeps its mean.
"""

from collections.abc import Iterable
from typing import Any

import randjit as rj
import randjit.torch as rjt
import torch

STEP = """
gradient = f32(g)
mean = b1 * f32(m) + (1 - b1) * gradient
square = b2 * f32(v) + (1 - b2) * gradient * gradient
weight = f32(w) - lr / (1 - b1**t) * mean / (sqrt(square / (1 - b2**t)) + eps)
stochastic_round(weight), stochastic_round(mean), stochastic_round(square)
"""


class Adam(torch.optim.Optimizer):
    def __init__(self, params: Iterable[Any], lr: float = 1e-3, seed: int = 0) -> None:
        super().__init__(params, {"lr": lr, "b1": 0.9, "b2": 0.999, "eps": 1e-8, "t": 0})
        self.key = rj.key(seed)

    @torch.no_grad()
    def step(self) -> None:
        for number, group in enumerate(self.param_groups):
            group["t"] += 1
            w = [weight for weight in group["params"] if weight.grad is not None]
            for weight in w:
                if weight not in self.state:
                    self.state[weight] = {name: torch.zeros_like(weight) for name in "mv"}
            m, v = ([self.state[weight][name] for weight in w] for name in "mv")
            key = self.key.fold_in(number).fold_in(group["t"])
            numbers = {name: group[name] for name in ("lr", "b1", "b2", "eps", "t")}
            rjt.foreach_fill_((w, m, v), STEP, key, w=w, m=m, v=v, g=[x.grad for x in w], **numbers)


def final_loss(optimizer_type: Any, dtype: torch.dtype) -> float:
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
    x = torch.randn(256, 16).to(dtype)
    optimizer = optimizer_type(model.to(dtype).parameters(), lr=1e-4)
    for _ in range(600):
        optimizer.zero_grad()
        loss = (model(x) - x[:, :3].sum(1, keepdim=True)).float().square().mean()
        loss.backward()
        optimizer.step()
    return float(loss.detach())


def main() -> list[float]:
    runs = {
        "torch.optim.Adam in f32": (torch.optim.Adam, torch.float32),
        "torch.optim.Adam in bf16": (torch.optim.Adam, torch.bfloat16),
        "this one in bf16": (Adam, torch.bfloat16),
    }
    losses = [final_loss(*run) for run in runs.values()]
    for name, loss in zip(runs, losses, strict=True):
        print(f"{name:26} loss {loss:.3f}")
    return losses


if __name__ == "__main__":
    main()
