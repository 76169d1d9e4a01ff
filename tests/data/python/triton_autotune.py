"""An autotuned Triton kernel, whose result is the same in each configuration."""
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"SIZE": size}) for size in (128, 512, 2048)], key=["count"])
@triton.jit
def wave(source, target, count, SIZE: tl.constexpr):
    at = tl.program_id(0) * SIZE + tl.arange(0, SIZE)
    tl.store(target + at, tl.sin(tl.load(source + at, at < count)) * 3, at < count)


x = torch.linspace(0, 9, 100000, device="cuda")
y = torch.empty_like(x)
wave[lambda meta: (triton.cdiv(x.numel(), meta["SIZE"]),)](x, y, x.numel())
print(y.double().sum().item(), len(wave.configs_timings))
