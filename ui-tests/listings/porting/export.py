"""The model that the book's page on porting translates. Run it in this folder to write `weights.pt` and `sample.pt`."""

# ANCHOR: model
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(20, 8)
        self.position = nn.Parameter(torch.randn(6, 8))
        self.norm = nn.LayerNorm(8)
        self.qkv = nn.Linear(8, 24)
        self.proj = nn.Linear(8, 8)
        self.head = nn.Sequential(nn.Linear(8, 16), nn.GELU("tanh"), nn.Dropout(0.1), nn.Linear(16, 3))

    def encode(self, ids: Tensor) -> Tensor:
        b, t = ids.shape
        x = self.embed(ids) + self.position[:t]
        q, k, v = self.qkv(self.norm(x)).view(b, t, 3, 2, 4).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v)
        return x + self.proj(mixed.transpose(1, 2).reshape(b, t, 8))

    def forward(self, ids: Tensor) -> Tensor:
        return self.head(self.encode(ids).mean(dim=1))
        # ANCHOR_END: model


# ANCHOR: export
torch.manual_seed(0)
model = Classifier().eval()
torch.save(model.state_dict(), "weights.pt")

ids, labels = torch.randint(20, (7, 5)), torch.randint(3, (7,))
with torch.no_grad():
    sample = {"ids": ids, "labels": labels, "encoded": model.encode(ids), "logits": model(ids)}

optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
losses = []
for _ in range(10):
    loss = F.cross_entropy(model(ids), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

torch.save(sample | {"losses": torch.tensor(losses)}, "sample.pt")
# ANCHOR_END: export
