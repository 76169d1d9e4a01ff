"""Operators that PyTorch builds with NVRTC on first use."""
import torch

x = torch.linspace(0.1, 3, 1000, device="cuda")
for operator in (torch.special.i0, torch.special.erfcx, torch.digamma, torch.special.bessel_j1):
    print(operator(x).double().sum().item())
blend = torch.cuda.jiterator._create_jit_fn(
    "template <typename T> T blend(T a, T b) { return a * b + a; }")
print(blend(x, x).double().sum().item())
