"""A small model under torch.compile."""
import torch

torch.manual_seed(1)
model = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.GELU(), torch.nn.LayerNorm(128),
                            torch.nn.Linear(128, 16), torch.nn.Softmax(1)).cuda()
with torch.no_grad():
    print(torch.compile(model)(torch.randn(1, 64, device="cuda")).tolist())
